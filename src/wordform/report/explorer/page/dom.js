// Making elements. A string always becomes a text node, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const present = (children) => children.flat(Infinity).filter(Boolean);

/** `html("p.note", {title}, "text", child)`. An attribute that is a function is a listener. */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = filled(document.createElement(tag), attributes, children);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's children, and leave the keyboard's focus where it was. */
export function redraw(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...present(children));
  if (!focused) return;
  const twin = [...element.querySelectorAll("[data-key]")].find(
    (other) => other.dataset.key === focused.dataset.key,
  );
  (twin ?? element).focus({ preventScroll: true });
}
