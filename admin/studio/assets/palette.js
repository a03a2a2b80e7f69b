// The operators that can be added.

import { byId, html } from "../../assets/dom.js";

const groups = ["In this file", "Sources", "Steps", "Sinks"];

/** The lower, the better a kind matches; Infinity if it does not. */
function rank({ display, type, doc, fields }, wanted) {
  const names = [display.toLowerCase(), type];
  const tests = [
    names.includes(wanted), names.some((name) => name.startsWith(wanted)), names.some((name) => name.includes(wanted)),
    doc.toLowerCase().includes(wanted), fields.some(({ name, choices = [] }) => name.includes(wanted) || choices.includes(wanted)),
  ];
  return tests.includes(true) ? tests.indexOf(true) : Infinity;
}

export class Palette {
  #kinds = [];
  #shown = "";
  #add;

  constructor(add) {
    this.#add = add;
    byId("palette-search").addEventListener("input", () => this.#draw());
    byId("palette").addEventListener("keydown", (event) => this.#key(event));
  }

  show(kinds) {
    this.#kinds = kinds.toSorted((a, b) => a.display.localeCompare(b.display));
    if (this.#shown !== JSON.stringify(kinds)) this.#draw();
    this.#shown = JSON.stringify(kinds);
  }

  #button(kind) {
    const button = html("button", { "data-type": kind.type, title: `${kind.type}: ${kind.doc}`, tabindex: -1 }, kind.display);
    button.addEventListener("click", () => {
      byId("palette-search").value = "";
      this.#draw();
      this.#add(kind.type);
    });
    return button;
  }

  #draw() {
    const wanted = byId("palette-search").value.trim().toLowerCase();
    const buttons = (kinds) => kinds.map((kind) => this.#button(kind));
    const found = this.#kinds.filter((kind) => rank(kind, wanted) < Infinity).sort((a, b) => rank(a, wanted) - rank(b, wanted));
    const grouped = () => groups.flatMap((group) => {
      const kinds = this.#kinds.filter((kind) => kind.group === group);
      return kinds.length > 0 ? [html("h3", {}, group), ...buttons(kinds)] : [];
    });
    byId("palette-list").replaceChildren(...(!wanted ? grouped() : found.length > 0 ? buttons(found) : [html("p", { class: "muted" }, "None matches.")]));
  }

  #key(event) {
    const stops = [byId("palette-search"), ...byId("palette-list").querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === stops[0] && stops[0].value.trim()) stops[1]?.click();
    else return;
    event.preventDefault();
  }
}
