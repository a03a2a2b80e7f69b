// One operator or composite in the graph.

import { html, setAttributes, setText } from "./dom.js";
import * as format from "./format.js";

function noteOn(live) {
  const lost = live.dropped === 0 ? "rejected" : live.rejected === 0 ? "dropped" : "lost";
  if (live.state !== "started" && live.state !== "finished") return live.stateName.toLowerCase();
  if (live.rejected + live.dropped > 0) return `${format.short(live.rejected + live.dropped)} ${lost}`;
  if (live.state === "finished") return live.stateName.toLowerCase();
  return live.busy >= 0.05 ? `${format.percent(live.busy)} busy` : "";
}

export class Box {
  #note = html("span", { class: "note" });

  constructor(layout, op, { select, toggle }) {
    this.layout = layout;
    this.op = op;
    this.button = html("button", { class: "face", "data-name": op.name, title: op.name },
      html("span", { class: "name" }, op.shortName), html("span", { class: "type" }, op.type), this.#note);
    this.button.addEventListener("click", select);
    this.element = html("div", { class: layout.open ? "frame" : op.composite ? "box composite" : "box" }, this.button);
    Object.assign(this.element.style, { left: `${layout.x}px`, top: `${layout.y}px`, width: `${layout.width}px`, height: `${layout.height}px` });
    this.element.style.setProperty("--letter", `${layout.width / Math.max(8, [...op.shortName].length + 2)}px`);
    if (!op.composite) return;
    const label = `${layout.open ? "Close" : "Open"} ${op.name}`;
    this.toggle = html("button", { class: "toggle", "aria-expanded": Boolean(layout.open), "aria-label": label, title: label }, layout.open ? "−" : "+");
    this.toggle.addEventListener("click", toggle);
    this.button.addEventListener("dblclick", toggle);
    this.element.append(this.toggle);
  }

  /** The middle of what takes the focus. */
  get centre() {
    const { x, y, width, height, open } = this.layout;
    return { x: x + width / 2, y: open ? y : y + height / 2 };
  }

  set tabbable(tabbable) {
    for (const button of this.element.children) button.tabIndex = tabbable ? 0 : -1;
  }

  update(model, selected) {
    const live = model.live(this.op.name);
    setText(this.#note, this.layout.open ? "" : noteOn(live));
    setAttributes(this.element, { "data-state": live.state, "data-losing": live.rejected + live.dropped > 0 });
    setAttributes(this.button, { "aria-pressed": selected === this.op.name, "aria-label": `${this.op.name}, ${this.op.type}, ${live.stateName}` });
  }
}
