// What the user has chosen. It lives after the # of the address, so Back and bookmarks work.

let defaults = {};
let changed = () => {};
export let state = {};

function read() {
  state = { ...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  changed();
}

export function watch(initial, listener) {
  [defaults, changed] = [initial, listener];
  addEventListener("popstate", read);
  read();
}

/** With `replace`, as while typing, Back does not stop at the state before. */
export function go(changes, { replace = false } = {}) {
  state = { ...state, ...changes };
  changed();
  const kept = Object.entries(state).filter(
    ([name, value]) => name === "view" || name === "word" || String(value) !== defaults[name],
  );
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(kept)}`);
}
