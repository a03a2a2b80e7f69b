// One operator on the canvas, with its ports.

import { html, setAttributes, setText } from "../../assets/dom.js";

export class Node {
  #note = html("span", { class: "note" });
  #inputs;
  #outputs;

  /** The ports that the engine adds are drawn only if a link uses them, and so are inputs that cannot be connected. */
  constructor(box, place, links, editable) {
    [this.box, this.place] = [box, place];
    this.#inputs = box.inputs.filter((name) => editable || links.some((link) => link.to === box.name && link.to_port === name));
    this.#outputs = box.outputs.filter(({ own, name }) => own || links.some((link) => link.from === box.name && link.from_port === name)).map(({ name }) => name);
    this.button = html("button", { class: "face", "data-name": box.name, title: box.name },
      html("span", { class: "name" }, box.name), html("span", { class: "type" }, box.display || "unknown type"), this.#note);
    this.element = html("div", { class: "box" }, this.button, ...this.#ports("input", this.#inputs), ...this.#ports("output", this.#outputs));
    Object.assign(this.element.style, { left: `${place.x}px`, top: `${place.y}px`, width: `${place.width}px`, height: `${place.height}px` });
    this.element.style.setProperty("--letter", `${place.width / Math.max(8, [...box.name].length + 2)}px`);
  }

  #ports(side, names) {
    return names.map((name) => {
      const label = `${side} ${name} of ${this.box.name}`;
      const port = html("button", { class: `socket ${side}`, "data-operator": this.box.name, [`data-${side}`]: name, "aria-label": label, title: label, tabindex: -1 },
        html("span", {}, names.length > 1 ? name : ""));
      port.style.left = `${this.#along(names, name)}px`;
      return port;
    });
  }

  #along(names, name) {
    return this.place.width * (names.includes(name) ? (names.indexOf(name) + 0.5) / names.length : 0.5);
  }

  inputAt(name) {
    return { x: this.place.x + this.#along(this.#inputs, name), y: this.place.y - 4 };
  }

  outputAt(name) {
    return { x: this.place.x + this.#along(this.#outputs, name), y: this.place.y + this.place.height };
  }

  get centre() {
    return { x: this.place.x + this.place.width / 2, y: this.place.y + this.place.height / 2 };
  }

  update(problems, selected) {
    const own = problems.filter(({ operator }) => operator === this.box.name);
    const [state, note] = own.length > 0 ? ["shutdown", own.length > 1 ? `${own.length} mistakes` : "mistake"] : this.box.passed ? ["started", ""] : ["not_yet_started", "unchecked"];
    setText(this.#note, note);
    setAttributes(this.element, { "data-state": state });
    setAttributes(this.button, { "aria-pressed": selected, "aria-label": [this.box.name, this.box.display, note].filter(Boolean).join(", "), title: own[0]?.message ?? this.box.name });
  }
}
