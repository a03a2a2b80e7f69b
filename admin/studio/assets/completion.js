// Completing the names of columns and functions in a field.

import { byId, html } from "../../assets/dom.js";

const mostShown = 8;
const wordEnd = /[\p{L}\p{N}_.]+$/u;

/** Words gives those that may be typed now, each as {text, note}, and may give the name by which it is found. */
export function complete(field, words) {
  const list = byId("completions");
  let [found, chosen] = [[], 0];
  const typed = () => field.value.slice(0, field.selectionStart).match(wordEnd)?.[0] ?? "";
  const close = () => {
    [found, list.hidden, field.ariaExpanded] = [[], true, false];
    field.removeAttribute("aria-activedescendant");
  };
  const accept = (word) => {
    field.setRangeText(word.text, field.selectionStart - typed().length, field.selectionStart, "end");
    field.dispatchEvent(new Event("input"));
    close();
  };
  const draw = () => {
    list.replaceChildren(...found.map((word, i) => {
      const option = html("div", { role: "option", id: `completion-${i}`, "aria-selected": i === chosen }, html("code", {}, word.text), html("span", { class: "muted" }, word.note));
      option.addEventListener("pointerdown", (event) => {
        event.preventDefault(); // so that the field keeps the focus
        accept(word);
      });
      return option;
    }));
    const { left, bottom, top, width } = field.getBoundingClientRect();
    [list.hidden, field.ariaExpanded] = [false, true];
    field.setAttribute("aria-activedescendant", `completion-${chosen}`);
    Object.assign(list.style, { left: `${left}px`, width: `${width}px`, top: `${bottom + list.offsetHeight < innerHeight ? bottom : top - list.offsetHeight}px` });
  };
  const open = (evenIfBlank) => {
    const start = typed().toLowerCase();
    const inQuotes = field.value.slice(0, field.selectionStart).split("'").length % 2 === 0;
    const matches = words().filter(({ text, name = text }) => name.toLowerCase().startsWith(start));
    found = (start || evenIfBlank) && !inQuotes && !matches.some(({ text }) => text === typed()) ? matches.slice(0, mostShown) : [];
    chosen = 0;
    return found.length > 0 ? draw() : close();
  };
  Object.assign(field, { ariaAutoComplete: "list" });
  field.addEventListener("input", () => open(false));
  field.addEventListener("blur", close);
  field.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (event.key === " " && event.ctrlKey) open(true);
    else if (found.length === 0) return;
    else if (step !== undefined) draw((chosen = (chosen + step) % found.length));
    else if (event.key === "Tab" && !event.shiftKey) accept(found[chosen]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopImmediatePropagation();
  });
}
