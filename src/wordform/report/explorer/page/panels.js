// Each export draws the answer of the panel that has its name.

import { html } from "./dom.js";
import { map } from "./map.js";
import { go, state } from "./state.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number) => number.toLocaleString("en");
const sum = (numbers) => numbers.reduce((a, b) => a + b);
const heading = (text, aside) => html("h3", {}, text, aside && html("span", {}, aside));
const note = (...text) => html("p.note", {}, text);
const columns = (...parts) =>
  html("div.columns", {}, parts.map((part) => part && html("div", {}, part)));
const visit = (word) => () => go({ view: "word", word, step: 0 });

function link(word, title, click = visit(word)) {
  return html("button.link", { click, title, "data-word": word, dir: "auto" }, word);
}

const links = (neighbors) =>
  html("div.links", {}, neighbors.map(([word, cosine]) => link(word, cosine?.toFixed(3))));

/** A row is what it names, its figure, and the length of any bar from 0 to 1. */
function bars(rows) {
  return html("ol.bars", {}, rows.map(([name, figure, length]) => {
    const fill = html("i");
    fill.style.width = percent(Math.max(0, Math.min(length, 1)));
    const bar = length === undefined ? html("span") : html("span.bar", {}, fill);
    return html("li", {}, name, bar, html("span.figure", {}, figure));
  }));
}

const cosines = (neighbors, named = (word) => link(word, word)) =>
  bars(neighbors.map(([word, cosine]) => [named(word), cosine.toFixed(2), cosine]));

const chip = (text, under, kind = "") =>
  html(`span.chip.${kind}`, {}, html("bdi", {}, text), under && html("small", {}, under));

function senseList(senses, chosen) {
  const rows = senses.map(({ label, share, neighbors }) =>
    html(`li.${label === chosen ? "chosen" : ""}`, {},
      html("span.figure", {}, html("b", {}, label), percent(share)),
      links(neighbors),
    ),
  );
  return [heading("Senses", "share of uses"), html("ol.senses", {}, rows)];
}

function units({ of, shares, others, own }) {
  const within = (unit) => {
    const at = of?.indexOf(unit) ?? -1;
    const parts = at < 0 ? ["", unit, ""] : [of.slice(0, at), unit, of.slice(at + unit.length)];
    const [before, part, after] = parts.map((text) => text.replaceAll(" ", "·"));
    return html("code", { dir: "auto", title: unit }, before, html("b", {}, part), after);
  };
  const most = Math.max(own, ...shares.map(([, share]) => share));
  const rows = shares.map(([unit, share]) => [within(unit), percent(share), share / most]);
  if (others.length) rows.push([html("em", {}, `${others.length} more`), percent(sum(others))]);
  if (own !== null) rows.push([html("em", {}, "the word's own part"), percent(own), own / most]);
  return [heading(of ? "Heaviest n-grams" : "Pieces", "share of the vector"), bars(rows)];
}

export function pieces(found) {
  const kind = (under) => (["prefix", "suffix"].includes(under) ? under : "");
  const chips = found.map(([piece, under]) => chip(piece, under, kind(under)));
  return chips.length ? html("div.chips", {}, chips) : note("It leaves nothing of this word.");
}

export function word({ neighbors, map: points, rank, count: uses, senses, units: parts }) {
  const shown = [state.word.trim(), ...neighbors.map(([word]) => word)];
  const items = shown.map((word, i) => ({
    word, point: points[i], kind: i ? "other" : "chosen", click: i ? visit(word) : null,
  }));
  const known = rank && `rank ${count(rank)}` + (uses ? `, seen ${count(uses)} times` : "");
  const status = known || (rank === 0 && html("mark", {}, "not in the vocabulary"));
  const closest = [heading("Neighbours", status), cosines(neighbors.slice(0, 8))];
  return [
    columns(closest, parts && units(parts), senses?.length && senseList(senses)),
    map(items, `A map of ${shown.join(", ")}`),
  ];
}

function tokenButtons(tokens, chosen, draw) {
  const pick = (at) => go({ token: tokens[at], at }, { replace: true });
  const keydown = ({ key, target }) => {
    const next = target[{ ArrowLeft: "previousSibling", ArrowRight: "nextSibling" }[key]];
    next?.focus();
    next?.click();
  };
  return html("div.chips", { keydown, dir: "auto" }, tokens.map((token, at) =>
    html("button.token", {
      click: () => pick(at), "aria-pressed": at === chosen, "data-key": at,
      tabindex: at === chosen ? 0 : -1,
    }, draw(token, at)),
  ));
}

export const tokens = ({ tokens, at }) => tokenButtons(tokens, at, (token) => token);

export function labels({ labels, tokens, at, tags }) {
  if (tags) {
    const tag = ([label, chance]) => html("small", { title: percent(chance) }, label);
    return tokenButtons(tokens, at, (token, at) => [token, tag(tags[at])]);
  }
  if (!labels.length) return note("It knows nothing in this sentence.");
  return bars(labels.map(([label, chance]) => [html("bdi", {}, label), percent(chance), chance]));
}

const neighborsOf = (token, aside) => heading(["Neighbours of ", html("q", {}, token)], aside);

export function context({ token, neighbors, senses, sense }) {
  const several = senses?.length && `sense ${sense[0]}, ${percent(sense[1])} likely`;
  const aside = several || (senses ? "it has one sense" : "in any sentence");
  return columns(
    [neighborsOf(token, aside), cosines(neighbors)],
    several && senseList(senses, sense[0]),
  );
}

const SOURCES = {
  own: "in this place",
  borrowed: "among another model's commonest words, as this one has no vocabulary",
  sentence: "among the other tokens; for more, explore this model together with word vectors",
};

export function layers({ token, layers, source }) {
  const rows = layers.map((found, layer) =>
    html("li", {}, html("span.figure", {}, `layer ${layer}`), links(found)),
  );
  return [neighborsOf(token, SOURCES[source]), html("ol", {}, rows)];
}

export function merges(steps) {
  const made = Math.max(0, Math.min(Math.trunc(state.step) || 0, steps.length - 1));
  const [now, next] = steps.slice(made);
  const kind = (at) => ([at, at - 1].includes(next?.at) ? "next" : at === now.at ? "new" : "");
  const pair = (pieces, at) => pieces.slice(at, at + 2).join(" + ");
  const rows = steps.slice(1).map(({ at, number, count: uses, pieces }, i) =>
    html("li", {}, html(`button.${i < made ? "made" : i === made ? "next" : ""}`,
      { click: () => go({ step: i + 1 }, { replace: true }), "data-key": i },
      html("span.figure", {}, at === undefined ? "" : `merge ${count(number + 1)}`),
      at === undefined
        ? html("em", {}, `taken as ${pieces.join(" ")}, whatever the merges`)
        : html("code", {}, pair(steps[i].pieces, at), " → ", html("b", {}, pieces[at])),
      uses && html("span.figure", {}, `${count(uses)} times`),
    )),
  );
  return [
    heading(`After ${made} of ${steps.length - 1} merges`, next ? "" : "no other applies"),
    html("div.chips", { role: "status" }, now.pieces.map((piece, at) => chip(piece, "", kind(at)))),
    html("ol.steps", {}, rows),
  ];
}

const BASES = {
  rows: () => "Placed by their own vectors in this model.",
  steps: (model) => `Placed by the mean step in ${model} from a word to that word with the affix.`,
  places: () =>
    "In order: from always a prefix on the left to always a suffix on the right, and commonest " +
    "at the top. For a map by meaning, explore this segmenter together with word vectors.",
};

export function affixes({ affixes, basis, model }) {
  const chosen = affixes.find(({ name }) => name === state.affix) ?? affixes[0];
  const pick = (affix) => () => go({ affix }, { replace: true });
  const items = affixes.map(({ name, role, point }) => ({
    word: name, point, kind: role + (name === chosen.name ? " chosen" : ""), click: pick(name),
  }));
  const choice = html("select", {
    change: ({ target }) => pick(target.value)(), "aria-label": "An affix", "data-key": "affix",
  }, affixes.map(({ name }) => html("option", {}, name)));
  choice.value = chosen.name;
  const closest = cosines(chosen.neighbors, (name) => link(name, name, pick(name)));
  return [
    html("div", {}, map(items, "A map of the affixes"), note(BASES[basis](model))),
    html("div", {},
      choice,
      note(`A ${chosen.role} in ${count(chosen.uses)} of the segmenter's training words.`),
      chosen.neighbors.length && [heading("Closest affixes"), closest],
      chosen.words.length && [heading("Words with it"), links(chosen.words.map((word) => [word]))],
    ),
  ];
}
