// The property sheet of the selected operator.

import { byId, html, say } from "../../assets/dom.js";
import { Field } from "./field.js";

const plainName = /^[a-z_][a-z0-9_]*$/i;

const quoted = (name) => (plainName.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

const streamOf = (link) => `${link.from}.${link.from_port}`;

export class Sheet {
  #draft;
  #palette;
  #actions;
  #name = null;
  #built = "";
  #fields = [];
  #nameField;
  #inputs = html("div", { id: "inputs" });
  #drawnInputs = "";
  #error = html("p", { class: "error", role: "alert" });

  /** Actions are edit(edit) and select(name). */
  constructor(draft, palette, actions) {
    [this.#draft, this.#palette, this.#actions] = [draft, palette, actions];
  }

  flush() {
    return Promise.all(this.#fields.map((field) => field.flush()));
  }

  /** Puts the focus on the name, or on the setting that most needs it. */
  open(part) {
    const fields = this.#fields.filter(({ input }) => input?.checkVisibility());
    const lacking = fields.find(({ input }) => input.ariaInvalid === "true") ?? fields.find(({ description, input }) => description.required && !input.value);
    (part === "name" ? this.#nameField : lacking ?? fields[0] ?? this.#nameField)?.input.focus();
    if (part === "name") this.#nameField?.input.select();
  }

  update(name) {
    const box = this.#draft.box(name);
    const kind = [...this.#draft.drawing.composites, ...this.#palette.kinds].find(({ type }) => type === box?.type);
    say(byId("sheet-none"), box ? "" : "Select a box to see its settings and its rows. An operator that you add is fed by the selected one.");
    byId("sheet-body").hidden = !box;
    if (!box) return;
    if (this.#built !== JSON.stringify([name, kind])) this.#build(box, kind);
    [this.#name, this.#built] = [name, JSON.stringify([name, kind])];
    const messages = Map.groupBy(this.#draft.checked.problems.filter(({ operator }) => operator === name), (problem) => this.#fieldOf(problem));
    this.#nameField.update(name, [], this.#draft.author);
    for (const field of this.#fields) field.update(box.fields[field.description.name] ?? "", (messages.get(field) ?? []).map(({ message }) => message), this.#draft.author);
    say(this.#error, (messages.get(undefined) ?? []).map(({ setting, message }) => (setting && setting !== "from" ? `${setting}: ${message}` : message)).join(" · "));
    this.#drawInputs(box);
  }

  /** The innermost field that a mistake is in, or that it says is missing. */
  #fieldOf({ setting = "", message }) {
    const path = [setting, message.match(/^the setting "(.+?)" is required/)?.[1]].filter(Boolean).join(".");
    return this.#fields.findLast(({ description: { name } }) => path === name || path.startsWith(`${name}.`));
  }

  #build(box, kind) {
    const operator = box.name;
    const make = (description) => new Field(description, (text, author) => this.#draft.edit({ verb: "set", operator, setting: description.name, text }, author), this.#wordsFor(description, box));
    const [own, common] = [(kind?.fields ?? []).map(make), this.#palette.common.map(make)];
    const rename = async (text) => {
      const name = await this.#draft.edit({ verb: "rename", operator, text: text.trim() });
      if (this.#name === operator) this.#actions.select(name);
      if (document.activeElement === document.body) this.#nameField.input.focus();
    };
    const remove = html("button", { id: "delete" }, "Delete");
    const more = html("details", {}, html("summary", {}, "Settings of every operator"), ...common.map(({ element }) => element));
    remove.addEventListener("click", () => this.#actions.edit({ verb: "delete", operator }));
    more.open = common.some(({ description }) => description.name in box.fields);
    [this.#fields, this.#nameField, this.#drawnInputs] = [[...own, ...common], new Field({ name: "name", doc: "", control: "text" }, rename, null), ""];
    byId("sheet-body").replaceChildren(
      html("div", { class: "bar" }, html("h2", { title: box.type }, box.display || "Unknown type"), html("span", { class: "gap" }), remove),
      html("p", { class: "about muted", title: kind?.doc ?? "" }, kind?.doc ?? ""), this.#nameField.element, this.#inputs, this.#error, ...own.map(({ element }) => element), more);
    byId("sheet").scrollTop = 0;
  }

  /** A source's expressions are over its own columns, and those of an operator with several inputs may name the side. */
  #wordsFor({ control, form }, { name }) {
    const isSQL = control === "expression" || control === "selection";
    if (!isSQL && !(control === "list" && /names|text/.test(form))) return null;
    return () => {
      const box = this.#draft.box(name);
      const columnsOf = (operator, port) => this.#draft.columnsOf(operator, port);
      const columns = box.inputs.length === 0 ? columnsOf(name, box.outputs[0].name) : this.#linksInto(box).flatMap((link) => columnsOf(link.from, link.from_port)
        .flatMap((column) => (isSQL && box.inputs.length > 1 ? [column, { ...column, side: `${link.to_port}.` }] : column)));
      const words = columns.map(({ name, type, side = "" }) => ({ name: side + name, text: isSQL ? side + quoted(name) : name, note: type }));
      const functions = isSQL ? this.#palette.functions.map(({ name, doc }) => ({ text: `${name}(`, note: doc })) : [];
      return [...new Map([...words, ...functions].map((word) => [word.text, word])).values()];
    };
  }

  #linksInto({ name }) {
    return this.#draft.drawing.links.filter(({ to }) => to === name);
  }

  /** Each input has a list for each stream that feeds it, and one to add another. */
  #drawInputs(box) {
    const streams = this.#draft.drawing.boxes.filter((other) => other !== box).flatMap(({ name, outputs }) =>
      outputs.map((port, i) => ({ value: `${name}.${port.name}`, own: port.own, label: i === 0 && port.own ? name : `${name}.${port.name}` }))).sort((a, b) => b.own - a.own);
    const links = this.#linksInto(box);
    if (this.#drawnInputs === JSON.stringify([box.inputs, streams, links])) return;
    this.#drawnInputs = JSON.stringify([box.inputs, streams, links]);
    const focused = this.#inputs.contains(document.activeElement) && document.activeElement.dataset.input;
    this.#inputs.replaceChildren(...box.inputs.map((input) => {
      const feeding = links.filter((link) => link.to_port === input).map(streamOf);
      const lists = [...feeding, ""].map((stream) => this.#list(box, input, stream, streams, feeding.length > 0));
      return html("div", { class: "field" }, html("label", {}, box.inputs.length > 1 ? `input ${input}` : "input"), html("div", { class: "streams" }, ...lists));
    }));
    [...this.#inputs.querySelectorAll("select")].find(({ dataset }) => dataset.input === focused)?.focus();
  }

  #list({ name: operator }, input, stream, streams, isFed) {
    const list = html("select", { "data-input": input, "aria-label": `What feeds ${input}`, class: isFed && !stream ? "another" : "" },
      html("option", { value: "" }, stream ? "(nothing)" : isFed ? "+" : ""), ...streams.map(({ value, label }) => html("option", { value }, label)));
    list.value = stream;
    list.addEventListener("change", async () => {
      const chosen = list.value;
      if (chosen && !(await this.#actions.edit({ verb: "connect", operator, input, stream: chosen }))) list.value = stream;
      else if (stream) await this.#actions.edit({ verb: "disconnect", operator, input, stream });
    });
    return list;
  }
}
