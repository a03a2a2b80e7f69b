// The graph: which composites are open, and moving about in it by keyboard.

import { get } from "./api.js";
import { Box } from "./box.js";
import { byId, html, say, setText, svg } from "./dom.js";
import { Edge } from "./edge.js";
import { isWithin } from "./model.js";
import { moveByKey, setUpZoom } from "./moving.js";
import { Viewport } from "./viewport.js";

export class Graph {
  #viewport = new Viewport(byId("viewport"), byId("canvas"));
  #model;
  #select;
  #composites; // that are worth opening
  #open = new Set();
  #wanted = this.#open; // what is open once the latest layout has come
  #boxes = new Map();
  #edges = [];
  #current = ""; // the box that Tab stops at
  #selected = null;

  constructor(model, select) {
    this.#model = model;
    this.#select = select;
    this.#composites = [...model.operators.values()].filter((op) => op.leaves.length > 1).map((op) => op.name);
    setUpZoom(this.#viewport);
    byId("open-all").hidden = this.#composites.length === 0;
    byId("open-all").addEventListener("click", () => this.draw(this.#allOpen ? [] : this.#composites));
    byId("viewport").addEventListener("keydown", (event) => this.#key(event));
    byId("search-names").replaceChildren(...[...model.operators.keys()].map((name) => html("option", { value: name })));
    byId("search-text").addEventListener("change", ({ target }) => this.#find(target));
    byId("search-text").addEventListener("input", ({ target }) => target.setCustomValidity(""));
  }

  get #allOpen() {
    return this.#composites.every((name) => this.#open.has(name));
  }

  /** Draws the graph to suit its window, with the named composites open. */
  async draw(open = this.#wanted) {
    const { clientWidth, clientHeight } = byId("viewport");
    const wanted = (this.#wanted = new Set(open));
    try {
      const layout = await get("layout", [["shape", (0.95 * clientHeight) / clientWidth], ...[...wanted].map((name) => ["open", name])]);
      if (wanted !== this.#wanted) return;
      this.#open = wanted;
      say(byId("graph-error"), "");
      this.#build(layout);
    } catch (error) {
      this.#wanted = this.#open;
      say(byId("graph-error"), `The graph could not be drawn again: ${error.message}`);
    }
  }

  #build(layout) {
    const hadFocus = byId("canvas").contains(document.activeElement);
    this.#boxes = new Map(layout.boxes.map((place) => {
      const { name } = place;
      const box = new Box(place, this.#model.operators.get(name), { select: () => this.choose(name), toggle: () => this.#toggle(name) });
      box.element.addEventListener("focusin", (event) => {
        this.#makeCurrent(name);
        if (event.target.matches(":focus-visible")) this.#viewport.reveal(box.button);
      });
      return [name, box];
    }));
    const places = new Map(layout.boxes.map((place) => [place.name, place]));
    this.#edges = (layout.edges ?? []).map((edge) => new Edge(edge, places));
    byId("canvas").replaceChildren(
      svg("svg", { width: layout.width, height: layout.height, "aria-hidden": true }, ...this.#edges.map((edge) => edge.line)),
      ...[...this.#boxes.values()].map((box) => box.element),
      ...this.#edges.map((edge) => edge.label));
    setText(byId("open-all"), this.#allOpen ? "Close all" : "Open all");
    this.#viewport.resize(layout);
    this.#makeCurrent(this.#shownAs(this.#current) ?? layout.boxes[0].name);
    this.update(this.#selected);
    if (hadFocus) this.focus();
  }

  /** The box of an operator, or of the innermost composite around it that has one. */
  #shownAs(name) {
    return [...this.#boxes.keys()].findLast((shown) => isWithin(name, shown));
  }

  /** Selects the operator of that name, or else the first that has it in its name. */
  #find(field) {
    const text = field.value.trim();
    const name = this.#model.operators.has(text) ? text : [...this.#model.operators.keys()].find((each) => each.toLowerCase().includes(text.toLowerCase()));
    field.setCustomValidity(name ? "" : "No operator has that in its name.");
    if (field.reportValidity() && text) this.choose(name);
  }

  /** Selects an operator, and brings it into view and into focus. */
  async choose(name) {
    this.#select(name);
    await this.#reveal(name);
    this.focus();
  }

  #toggle(name) {
    this.#current = name;
    return this.draw(this.#wanted.has(name) ? [...this.#wanted].filter((open) => open !== name) : [...this.#wanted, name]);
  }

  #makeCurrent(name) {
    this.#current = name;
    for (const [each, box] of this.#boxes) box.tabbable = each === name;
  }

  focus() {
    this.#boxes.get(this.#current)?.button.focus();
  }

  /** Opens the composites around an operator, and brings it into view. */
  async #reveal(name) {
    if (!this.#boxes.has(name)) await this.draw([...this.#wanted, ...[...this.#model.operators.keys()].filter((outer) => name.startsWith(`${outer}/`))]);
    if (!this.#boxes.has(name)) return;
    this.#makeCurrent(name);
    this.#viewport.approach(this.#boxes.get(name).button);
  }

  update(selected) {
    this.#selected = selected;
    for (const part of [...this.#boxes.values(), ...this.#edges]) part.update(this.#model, selected);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const current = this.#boxes.get(this.#current);
    const { op } = current;
    if (event.key.toLowerCase() === "o" && (op.composite || op.parent)) this.#toggle(op.composite ? op.name : op.parent);
    else if (event.key === "/") byId("search-text").focus();
    else if (!moveByKey(event, this.#viewport, current, [...this.#boxes.values()])) return;
    event.preventDefault();
  }
}
