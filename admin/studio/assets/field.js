// One row of the property sheet.

import { html, say, setAttributes } from "../../assets/dom.js";
import { complete } from "./completion.js";

const typingPause = 200;

// These are checked as they are typed. The others may name a server, which the check would ask at each letter.
const live = ["expression", "selection"];

const placeholders = { secret: "NAME of an environment variable", selection: "a, f(b) as c", list: "one, another", pairs: "name: value" };

let count = 0;

function controlFor({ control, choices = [], name, form }, id) {
  if (control === "choice") return [html("select", { id }, html("option", { value: "" }, ""), ...choices.map((choice) => html("option", {}, choice)))];
  const attributes = { id, spellcheck: false, autocomplete: "off", placeholder: placeholders[control] ?? (control === "other" ? form : "") };
  if (["expression", "selection", "list", "pairs"].includes(control)) return [html("textarea", { ...attributes, rows: 1 })];
  if (choices.length === 0) return [html("input", { ...attributes, ...(name === "path" && { list: "data-files" }) })];
  return [html("input", { ...attributes, list: `${id}-choices` }), html("datalist", { id: `${id}-choices` }, ...choices.map((value) => html("option", { value })))];
}

export class Field {
  #error = html("p", { class: "error", role: "alert", hidden: "" });
  #refusal = "";
  #timer = null;
  #sent = "";
  #commit;

  /** Commit takes the text, and throws if that is refused. Words is as for completion, or null. */
  constructor(description, commit, words) {
    const { name, doc, required, control } = (this.description = description);
    const id = `field-${++count}`;
    const parts = control === "group" ? [] : controlFor(description, id);
    [this.input, this.#commit] = [parts[0], commit];
    this.element = html("div", { class: name.includes(".") ? "field nested" : "field", "data-setting": name, "data-control": control },
      html("label", { for: id, title: doc }, name.split(".").slice(name.includes(".") ? 1 : 0).join("."), ...(required ? [html("span", { class: "needed" }, " required")] : [])),
      ...parts, this.#error, html("p", { class: "doc muted", id: `${id}-doc` }, doc));
    if (!this.input) return;
    setAttributes(this.input, { "aria-describedby": `${id}-doc` });
    if (words) complete(this.input, words);
    this.input.addEventListener("change", () => this.flush());
    this.input.addEventListener("blur", () => this.flush());
    this.input.addEventListener("input", () => {
      clearTimeout(this.#timer);
      if (live.includes(control) || control === "list" && words) this.#timer = setTimeout(() => this.flush(), typingPause);
    });
  }

  async flush() {
    clearTimeout(this.#timer);
    const text = this.input?.value ?? "";
    if (text === this.#sent) return;
    [this.#sent, this.#refusal] = [text, ""];
    try {
      await this.#commit(text, this);
    } catch (error) {
      this.#show((this.#refusal = error.message));
    }
  }

  /** What is being typed stays, and so does what has been refused. */
  update(text, messages, author) {
    const isTyping = this.input === document.activeElement && (author === this || this.input.value !== this.#sent);
    if (this.input && !isTyping && !this.#refusal) {
      const isChoice = this.input instanceof HTMLSelectElement;
      if (isChoice && ![...this.input.options].some(({ value }) => value === text)) this.input.append(html("option", { value: text }, text));
      if (this.input.value !== text) this.input.value = text;
      this.#sent = this.input.value;
    }
    this.#show(this.#refusal || messages.join(" · "));
  }

  #show(message) {
    say(this.#error, message);
    if (this.input) this.input.ariaInvalid = Boolean(message);
  }
}
