// The file's text, and the list of its mistakes.

import { byId, html } from "../../assets/dom.js";

export class Text {
  #draft;
  #select;
  #listed = null;
  #numbered = "";

  constructor(draft, select) {
    [this.#draft, this.#select] = [draft, select];
    const field = byId("text");
    field.addEventListener("input", () => draft.type(field.value, this));
    field.addEventListener("scroll", () => (byId("gutter").scrollTop = field.scrollTop));
    field.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && this.#newLine(event));
    for (const type of ["click", "keyup"]) field.addEventListener(type, () => this.#followCaret());
  }

  get #before() {
    return byId("text").value.slice(0, byId("text").selectionStart);
  }

  #newLine(event) {
    const field = event.target;
    event.preventDefault();
    field.setRangeText(`\n${this.#before.split("\n").at(-1).match(/^ */)[0]}`, field.selectionStart, field.selectionEnd, "end");
    field.dispatchEvent(new Event("input"));
  }

  /** Selects the operator that the caret is in. */
  #followCaret() {
    const line = this.#before.split("\n").length;
    const box = this.#draft.drawing.boxes.filter((box) => box.line > 0 && box.line <= line).sort((a, b) => a.line - b.line).at(-1);
    if (box && this.#draft.isChecked) this.#select(box.name);
  }

  /** Scrolls to a line, unless someone is typing. */
  reveal(line) {
    const field = byId("text");
    const top = (line - 1) * parseFloat(getComputedStyle(field).lineHeight);
    if (document.activeElement !== field && (top < field.scrollTop || top > field.scrollTop + field.clientHeight * 0.6)) field.scrollTop = top - 40;
  }

  update(selected) {
    const { text, checked } = this.#draft;
    const field = byId("text");
    if (field.value !== text) {
      const { selectionStart, scrollTop } = field;
      Object.assign(field, { value: text, selectionStart, selectionEnd: selectionStart, scrollTop });
    }
    this.#number(text.split("\n").length, checked.problems.map(({ line }) => line), this.#draft.box(selected)?.line);
    if (checked !== this.#listed) byId("problems").replaceChildren(...checked.problems.map((problem) => this.#entry(problem)), ...(checked.notes ?? []).map((note) => html("p", { class: "muted" }, note)));
    const isNew = checked !== this.#listed;
    this.#listed = checked;
    if (isNew && this.#draft.author === this) queueMicrotask(() => this.#followCaret());
  }

  #number(count, wrong, chosen) {
    if (this.#numbered === String([count, wrong, chosen])) return;
    this.#numbered = String([count, wrong, chosen]);
    byId("gutter").replaceChildren(...Array.from({ length: count }, (_, i) => html("div", { class: wrong.includes(i + 1) ? "wrong" : i + 1 === chosen ? "chosen" : "" }, i + 1)));
    byId("gutter").scrollTop = byId("text").scrollTop;
  }

  #entry({ line, column, operator, setting, message }) {
    const button = html("button", { class: "error" }, [line && `line ${line}`, operator, setting, message.split("\n")[0]].filter(Boolean).join(": "));
    button.addEventListener("click", () => {
      const lines = this.#draft.text.split("\n");
      if (this.#draft.box(operator)) this.#select(operator);
      if (!lines[line - 1]) return;
      const at = [...lines.slice(0, line - 1), [...lines[line - 1]].slice(0, column - 1).join("")].join("\n").length;
      this.reveal(line);
      byId("text").setSelectionRange(at, at);
      byId("text").focus();
    });
    return button;
  }
}
