// The graph, and editing it by mouse and by keyboard.

import { byId, html, say, svg } from "../../assets/dom.js";
import { arrow, route } from "../../assets/edge.js";
import { moveByKey, setUpZoom } from "../../assets/moving.js";
import { Viewport } from "../../assets/viewport.js";
import { Node } from "./node.js";

const streamOf = (link) => `${link.from}.${link.from_port}`;

export class Canvas {
  #viewport = new Viewport(byId("viewport"), byId("canvas"));
  #actions;
  #editable;
  #drawing = null;
  #nodes = new Map();
  #current = null; // the box that Tab stops at
  #connecting = null; // the stream that waits for an input
  #released = null; // while the pointer is down, what waits for its release
  #releasing;

  /** Actions are select(name, port), edit(edit), open(part) for a part of the sheet, and find(). */
  constructor(actions, editable) {
    [this.#actions, this.#editable] = [actions, editable];
    setUpZoom(this.#viewport);
    byId("viewport").addEventListener("keydown", (event) => this.#key(event));
    byId("canvas").addEventListener("pointerdown", (event) => this.#drag(event));
    byId("canvas").addEventListener("click", ({ target }) => this.#click(target));
    byId("canvas").addEventListener("focusin", ({ target }) => target.dataset.name && this.#focused(target));
    byId("canvas").addEventListener("pointerdown", () => this.#holdStill(), { capture: true });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#arm(null));
  }

  /** Pressing a box may end an edit. If the boxes were then replaced, the click would be lost. */
  #holdStill() {
    const pressed = new AbortController();
    const release = () => {
      const waiting = this.#released;
      this.#released = null;
      waiting?.();
    };
    clearTimeout(this.#releasing);
    this.#released ??= () => {};
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => {
        pressed.abort();
        this.#releasing = setTimeout(release); // after the click
      }, { signal: pressed.signal });
    }
  }

  update(drawing, problems, selected) {
    if (this.#released) return void (this.#released = () => this.update(drawing, problems, selected));
    const isFirst = !this.#drawing;
    if (drawing !== this.#drawing) this.#build(drawing);
    if (isFirst && selected) this.#viewport.reveal(this.#nodes.get(selected).button);
    for (const [name, node] of this.#nodes) node.update(problems, name === selected);
    this.#makeCurrent([this.#current, selected, ...this.#nodes.keys()].find((name) => this.#nodes.has(name)));
  }

  #build(drawing) {
    const { boxes, links, layout } = (this.#drawing = drawing);
    const hadFocus = byId("canvas").contains(document.activeElement);
    const places = new Map((layout.boxes ?? []).map((place) => [place.name, place]));
    this.#nodes = new Map(boxes.map((box) => [box.name, new Node(box, places.get(box.name), links, this.#editable)]));
    const edges = layout.edges ?? [];
    const lines = edges.flatMap((edge) => edge.links.map((i) => arrow([
      this.#nodes.get(edge.from).outputAt(links[i].from_port), ...route(edge, places).slice(1, -1), this.#nodes.get(edge.to).inputAt(links[i].to_port),
    ])));
    byId("canvas").replaceChildren(svg("svg", { width: layout.width ?? 1, height: layout.height ?? 1, "aria-hidden": true }, ...lines),
      ...[...this.#nodes.values()].map((node) => node.element), ...edges.map((edge) => this.#label(edge, links[edge.links[0]])));
    this.#viewport.resize({ width: layout.width || 1, height: layout.height || 1 });
    if (hadFocus) (this.#nodes.get(this.#current) ?? [...this.#nodes.values()].at(-1))?.button.focus();
  }

  /** An edge's label has its columns. */
  #label(edge, link) {
    const { columns, changing } = this.#nodes.get(link.from).box.outputs.find(({ name }) => name === link.from_port) ?? {};
    const names = html("button", { class: "columns", tabindex: -1 }, (changing ? "± " : "") + (columns?.map(({ name }) => name).join(", ") ?? "?"));
    names.title = columns?.map(({ name, type }) => `${name}: ${type}`).join("\n") ?? "Its columns are known once the mistakes before it are mended.";
    names.addEventListener("click", () => this.#actions.select(link.from, link.from_port));
    const cut = html("button", { class: "cut", tabindex: -1, "aria-label": `Disconnect ${link.from} from ${link.to}`, title: "Disconnect" }, "×");
    cut.addEventListener("click", () => this.#actions.edit({ verb: "disconnect", operator: link.to, input: link.to_port, stream: streamOf(link) }));
    const label = html("div", { class: "edge-label", "data-from": link.from, "data-to": link.to }, names, ...(this.#editable ? [cut] : []));
    Object.assign(label.style, { left: `${edge.label.x}px`, top: `${edge.label.y}px` });
    return label;
  }

  #makeCurrent(current) {
    this.#current = current;
    for (const [name, node] of this.#nodes) node.button.tabIndex = name === current ? 0 : -1;
  }

  #focused(button) {
    this.#makeCurrent(button.dataset.name);
    if (button.matches(":focus-visible")) this.#viewport.reveal(button);
  }

  reveal(name) {
    if (!this.#nodes.has(name)) return;
    this.#makeCurrent(name);
    this.#viewport.approach(this.#nodes.get(name).button);
  }

  focus() {
    this.#nodes.get(this.#current)?.button.focus();
  }

  #arm(stream) {
    this.#connecting = stream;
    byId("canvas").classList.toggle("connecting", stream !== null);
    say(byId("hint"), stream ? `Choose the box or the input that ${stream} feeds. Escape cancels.` : "");
  }

  #click(target) {
    const { name, operator, output } = target.closest("button")?.dataset ?? {};
    if (output && this.#editable) this.#arm(`${operator}.${output}`);
    else if (this.#connecting && (name || operator)) this.#connect(target);
    else if (name || operator) this.#actions.select(name ?? operator, output);
  }

  /** A box takes the stream at its first input that has none. */
  #connect(target) {
    const stream = this.#connecting;
    const { name, operator = name, input } = target?.closest("#canvas button")?.dataset ?? {};
    const inputs = this.#nodes.get(operator)?.box.inputs ?? [];
    const free = inputs.find((port) => !this.#drawing.links.some((link) => link.to === operator && link.to_port === port));
    this.#arm(null);
    if (inputs.length > 0) this.#actions.edit({ verb: "connect", operator, input: input ?? free ?? inputs.at(-1), stream });
  }

  #drag(start) {
    const { operator, output } = start.target.closest("button")?.dataset ?? {};
    if (!output || !this.#editable || start.button !== 0) return;
    start.stopPropagation(); // or the view would pan
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    const [from, lines] = [this.#nodes.get(operator).outputAt(output), byId("canvas").firstChild];
    let line = null;
    addEventListener("pointermove", ({ clientX, clientY }) => {
      const { x, y, width } = lines.getBoundingClientRect();
      const scale = width / lines.width.baseVal.value;
      line?.remove();
      line = lines.appendChild(arrow([from, { x: (clientX - x) / scale, y: (clientY - y) / scale }]));
      this.#arm(`${operator}.${output}`);
    }, options);
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, ({ clientX, clientY }) => {
        const target = end === "pointerup" ? document.elementFromPoint(clientX, clientY) : null;
        dragging.abort();
        line?.remove();
        if (line && target?.closest("button") !== start.target.closest("button")) this.#connect(target);
      }, options);
    }
  }

  #key(event) {
    const node = this.#nodes.get(this.#current);
    if (!node || event.ctrlKey || event.metaKey || event.altKey) return;
    const { name, outputs } = node.box;
    const key = this.#editable && !this.#connecting ? event.key.toLowerCase() : "";
    const on = (action) => {
      this.#actions.select(name);
      action();
    };
    if (key === "delete" || key === "backspace") this.#actions.edit({ verb: "delete", operator: name });
    else if (key === "f2") on(() => this.#actions.open("name"));
    else if (key === "enter") on(() => this.#actions.open("settings"));
    else if (key === "a") on(() => this.#actions.find());
    else if (key === "c" && outputs[0].own) this.#arm(`${name}.${outputs[0].name}`);
    else if (!moveByKey(event, this.#viewport, node, [...this.#nodes.values()])) return;
    event.preventDefault();
  }
}
