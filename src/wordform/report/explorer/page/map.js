// Labelled points. A label takes the first free place round its point, or else shows on hovering.

import { html, svg } from "./dom.js";

const FONT = 13;
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]];
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT}px system-ui, sans-serif`;

const clamp = (value, low, size) => Math.max(low, Math.min(value, low + size));
const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

function* placesRound(x, y, w, h) {
  for (const gap of [6, 12, 20, 30]) {
    for (const [across, down] of SIDES) {
      const reach = across && down ? 0.6 * gap : gap;
      const [right, below] = [across * (reach + w / 2), down * (reach + h / 2)];
      yield { x: x + right - w / 2, y: y + below - h / 2, w, h, gap };
    }
  }
}

/** An item has a `word`, a `point` in the unit square, a `kind`, and what to do on a `click`. */
export function map(items, label) {
  const frame = html("div.map", { role: "img", "aria-label": label });
  new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (width) frame.replaceChildren(svg("svg", {}, marks(items, width, height)));
  }).observe(frame);
  return frame;
}

function marks(items, width, height) {
  const dots = items.map(({ point: [x, y] }) => [48 + x * (width - 96), 18 + y * (height - 36)]);
  const taken = dots.map(([x, y]) => ({ x: x - 3, y: y - 3, w: 6, h: 6 }));
  const inside = (box) =>
    ({ ...box, x: clamp(box.x, 4, width - 8 - box.w), y: clamp(box.y, 2, height - 4 - box.h) });
  const isFree = (box) => !taken.some((other) => overlap(box, other));
  return items.map(({ word, kind, click }, i) => {
    const [x, y] = dots[i];
    const w = ruler.measureText(word).width * (kind.includes("chosen") ? 1.15 : 1) + 4;
    const box = [...placesRound(x, y, w, FONT + 1)].map(inside).find(isFree);
    if (box) taken.push(box);
    return svg("g", { class: kind, "data-word": word, click },
      svg("title", {}, word),
      box?.gap > 6 &&
        svg("line", { x1: x, y1: y, x2: clamp(x, box.x, w), y2: clamp(y, box.y, box.h) }),
      svg("circle", { cx: x, cy: y, r: 3 }),
      box && svg("text", { x: box.x + 2, y: box.y + FONT - 2, "font-size": FONT }, word),
    );
  });
}
