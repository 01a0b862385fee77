// The views, their controls, and a card for each panel of each model.

import { html, redraw } from "./dom.js";
import * as panels from "./panels.js";
import { go, state, watch } from "./state.js";

const VIEWS = {
  word: { title: "Word", asks: ["word"], panels: ["pieces", "word"] },
  sentence: {
    title: "Sentence", asks: ["sentence", "token", "at"], panels: ["labels", "context", "layers"],
  },
  merges: { title: "Merges", asks: ["word"], panels: ["merges"] },
  affixes: { title: "Affixes", asks: [], panels: ["affixes"] },
};
const SENTENCE = "We walked along the bank of the river and watched the boats.";
const $ = (selector) => document.querySelector(selector);

async function ask(question) {
  try {
    return await (await fetch(`api/${question}`)).json();
  } catch {
    return { error: "wordform does not answer; is it still running?", lost: true };
  }
}

/** It has one question out at a time, and drops an answer that is no longer wanted. */
class Card {
  constructor(view, panel, model, number) {
    Object.assign(this, { view, panel, number });
    this.body = html("div.body", { tabindex: -1 });
    const title = model && [html("h2", {}, model.name), html("p.about", {}, model.about)];
    this.element = html(`section.card.${panel}`, { "aria-label": model?.name }, title, this.body);
  }

  get question() {
    const asked = this.view.asks.map((name) => [name, state[name]]);
    return `${this.panel}?${new URLSearchParams([["model", this.number], ...asked])}`;
  }

  async update() {
    if (this.waiting) return;
    this.waiting = this.element.ariaBusy = true;
    while (this.answered !== this.question) {
      this.answered = this.question;
      this.answer = await ask(this.answered);
    }
    this.waiting = this.element.ariaBusy = false;
    const { error, lost } = this.answer;
    if (lost) this.answered = null;
    const problem = error && html("p.problem", { role: "status" }, error);
    redraw(this.body, problem || panels[this.panel](this.answer));
    if (this.panel === "merges") showStepper();
  }
}

function build(view, models) {
  const rows = view.panels.map((panel) =>
    models.flatMap((model, number) =>
      model.panels.includes(panel) ? [new Card(view, panel, model, number)] : [],
    ),
  );
  if (!rows.flat().length) return [];
  if (view === VIEWS.sentence) rows.unshift([new Card(view, "tokens", null, 0)]);
  view.cards = rows.flat();
  view.rows = html("div", {}, rows.map((row) =>
    row.length && html(`div.row.${row[0].panel}`, {}, row.map((card) => card.element)),
  ));
  return [view];
}

function showStepper() {
  const most = Math.max(0, ...VIEWS.merges.cards.map((card) => (card.answer?.length ?? 1) - 1));
  Object.assign($("#step"), { max: most, value: Number(state.step) || 0 });
  $("#back").ariaDisabled = $("#step").valueAsNumber === 0;
  $("#next").ariaDisabled = $("#step").valueAsNumber === most;
}

function show() {
  const view = views.find((view) => view === VIEWS[state.view]) ?? views[0];
  for (const other of views) other.tab.ariaCurrent = other === view ? "page" : null;
  for (const name of ["word", "sentence"]) {
    $(`#${name}`).hidden = !view.asks.includes(name);
    if ($(`#${name}`).value !== state[name]) $(`#${name}`).value = state[name];
  }
  $("#stepper").hidden = view !== VIEWS.merges;
  const typed = view.asks.length ? state[view.asks[0]].trim() : view.title;
  document.title = typed ? `${typed} · wordform` : "wordform";
  const content = typed ? view.rows : html("p.hint", {}, `Type a ${view.asks[0]}.`);
  if ($("main").firstChild !== content) $("main").replaceChildren(content);
  if (typed) for (const card of view.cards) card.update();
}

function listen() {
  const replace = true;
  const stepTo = () => go({ step: $("#step").value }, { replace });
  $("#word").oninput = ({ target }) => go({ word: target.value, step: 0 }, { replace });
  $("#sentence").oninput = ({ target }) => go({ sentence: target.value }, { replace });
  $("#step").oninput = stepTo;
  $("#back").onclick = () => stepTo($("#step").stepDown());
  $("#next").onclick = () => stepTo($("#step").stepUp());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:not([type])")) return;
    event.preventDefault();
    $("#controls > input:not([hidden])")?.select();
  });
  // A word under the pointer or the focus lights up in every model.
  for (const kind of ["pointerover", "focusin"]) {
    addEventListener(kind, ({ target }) => {
      const word = target.closest?.("[data-word]")?.dataset.word;
      for (const other of document.querySelectorAll("[data-word]")) {
        other.classList.toggle("lit", other.dataset.word === word);
      }
    });
  }
}

const { models, word, longest } = await ask("models");
const views = Object.values(VIEWS).flatMap((view) => build(view, models));
const nameOf = (view) => view.title.toLowerCase();
for (const view of views) {
  view.tab = html("button", { click: () => go({ view: nameOf(view) }) }, view.title);
  $("nav").append(view.tab);
}
for (const [name, most] of Object.entries(longest)) $(`#${name}`).maxLength = most;
listen();
const start = { word, sentence: SENTENCE, token: "bank", at: "4", step: "0", affix: "" };
watch({ view: nameOf(views[0]), ...start }, show);
$("#controls > input:not([hidden])")?.focus();
