// Every text enters the page here, and only as text.

export const byId = (id) => document.getElementById(id);

// The characters that would hide, or reorder their neighbours, but for those that hold an emoji together.
const pieces = /\p{RGI_Emoji}|(?<unseen>[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/gv;
const mayHide = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

const spell = (code) => (code < 0x20 ? String.fromCodePoint(0x2400 + code) : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`);

/** Spells out such characters. */
export const visible = (text) => (mayHide.test(text) ? text.replace(pieces, (all, unseen) => (unseen ? spell(unseen.codePointAt(0)) : all)) : String(text));

/** Does the same with marks, which are copied as the characters that they stand for. */
function marked(text) {
  const nodes = [];
  let from = 0;
  for (const { index, groups } of mayHide.test(text) ? text.matchAll(pieces) : []) {
    if (!groups.unseen) continue;
    const code = groups.unseen.codePointAt(0);
    nodes.push(text.slice(from, index), html("span", { class: "mark", "data-code": code }, spell(code)));
    from = index + groups.unseen.length;
  }
  return [...nodes, text.slice(from)];
}

const separators = { TD: "\t", TH: "\t", TR: "\n", P: "\n", DIV: "\n", ARTICLE: "\n", DT: "\t", DD: "\n" };

function textOf(node) {
  if (node.dataset?.code) return String.fromCodePoint(node.dataset.code);
  if (node instanceof Text) return node.data;
  return [...node.childNodes].map((child) => textOf(child) + ((child.nextSibling && separators[child.nodeName]) || "")).join("");
}

addEventListener("copy", (event) => {
  const selected = getSelection().rangeCount > 0 && getSelection().getRangeAt(0).cloneContents();
  if (!selected || !selected.querySelector(".mark")) return;
  event.clipboardData.setData("text/plain", textOf(selected));
  event.preventDefault();
});

/** Leaves an unchanged text alone, so that a selection in it is kept. */
export function setText(element, text) {
  const shown = visible(text);
  if (element.textContent !== shown) element.textContent = shown;
}

/** Shows a message, or hides its element if there is none. */
export function say(element, text) {
  setText(element, text);
  element.hidden = !text;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, visible(value));
  return element;
}

function fill(element, attributes, children) {
  setAttributes(element, attributes).append(...children.flatMap((child) => (child instanceof Node ? child : marked(String(child)))));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Makes a table's head. A column is {name, numeric}, and may have a type. */
export const tableHead = (columns) =>
  html("thead", {}, html("tr", {}, ...columns.map((column) => html("th", { scope: "col", class: column.numeric ? "number" : "", "data-type": column.type ?? "" }, column.name))));

/** Makes the cell of a value, which is a text or null. */
export function cell(value, numeric) {
  if (value === null) return html("td", { class: numeric ? "null number" : "null" }, "null");
  return html("td", { class: numeric ? "number" : "", ...(value.length > 40 && { title: value }) }, value);
}

/** Shows an object's entries in a dl, in the same elements each time. */
export function showTerms(list, terms) {
  Object.entries(terms).forEach(([term, value], i) => {
    const pair = list.children[i] ?? list.appendChild(html("div", {}, html("dt"), html("dd")));
    setText(pair.firstChild, term);
    setText(pair.lastChild, value);
  });
}

/** Reports whether text in an element is selected, or a button is down on it to begin that. */
export function isBeingSelected(element) {
  const selection = getSelection();
  return element.matches(":active") || (!selection.isCollapsed && selection.containsNode(element, true));
}

/** Reports whether someone has scrolled into a list, or is selecting in it. It then stands still. */
export const isBeingRead = (scroller) => scroller.scrollTop > 0 || isBeingSelected(scroller);

/** Disables a button in a way that lets it keep the focus. */
export const enable = (button, enabled) => button.setAttribute("aria-disabled", !enabled);

export const isEnabled = (button) => button.getAttribute("aria-disabled") !== "true";
