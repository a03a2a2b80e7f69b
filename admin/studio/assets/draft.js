// The text that is being edited, its history, and what the check says of it.

import { post } from "./calls.js";
import { merge } from "./merge.js";

const typingPause = 150; // before a check
const groupTime = 2000; // within which changes to one field are undone together
const mostUndone = 500;

/** It sends "change" when its text or its check has. */
export class Draft extends EventTarget {
  text;
  /** The latest check, which may be of an earlier text, and the latest drawing of any. */
  checked = { text: null, problems: [] };
  drawing = { boxes: [], links: [], composites: [], layout: {} };
  /** The field that has made the last change, if any. */
  author = null;
  #stored; // the file's text and version
  #past = [];
  #future = [];
  #changedAt = 0;
  #queue = Promise.resolve();
  #timer;
  #columns = new Map(); // the last that each stream has had

  constructor(stored, text) {
    super();
    [this.#stored, this.text] = [stored, text];
  }

  get version() {
    return this.#stored.version;
  }

  get isSaved() {
    return this.text === this.#stored.text && this.version !== "";
  }

  get isChecked() {
    return this.checked.text === this.text;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  box(name) {
    return this.drawing.boxes.find((box) => box.name === name);
  }

  /** Does one thing at a time, since each takes the text that the last has left. */
  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #replace(text, author = null) {
    if (text === this.text) return;
    if (!author || author !== this.author || Date.now() - this.#changedAt > groupTime) this.#past = [...this.#past.slice(-mostUndone), this.text];
    [this.text, this.author, this.#changedAt, this.#future] = [text, author, Date.now(), []];
  }

  #take(checked) {
    [this.checked, this.drawing] = [checked, checked.drawing ?? this.drawing];
    for (const { name, outputs } of this.drawing.boxes) for (const port of outputs) if (port.columns) this.#columns.set(`${name}.${port.name}`, port.columns);
    this.dispatchEvent(new Event("change"));
  }

  /** Goes by an earlier check while the operator has a mistake, as it has when a name is half typed. */
  columnsOf(name, port) {
    return this.#columns.get(`${name}.${port}`) ?? [];
  }

  check(options = {}) {
    this.dispatchEvent(new Event("change"));
    return this.#inTurn(async () => {
      if (!this.isChecked) this.#take(await post("check", { text: this.text, ...options }));
      return this.checked;
    });
  }

  type(text, author) {
    this.#replace(text, author);
    this.dispatchEvent(new Event("change"));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.check(), typingPause);
  }

  /** Has the server make an edit, and returns the name of the operator that it has made or changed. */
  edit(edit, author = null) {
    return this.#inTurn(async () => {
      for (;;) {
        const { text } = this;
        const checked = await post("check", { text, edit });
        if (text !== this.text) continue; // it was typed in meanwhile
        this.#replace(checked.text, author);
        this.#take(checked);
        return checked.edited;
      }
    });
  }

  undo() {
    return this.#travel(() => [this.#past, this.#future]);
  }

  redo() {
    return this.#travel(() => [this.#future, this.#past]);
  }

  async #travel(stacks) {
    await this.#inTurn(() => {
      const [from, to] = stacks();
      if (from.length === 0) return;
      to.push(this.text);
      [this.text, this.author] = [from.pop(), null];
    });
    await this.check();
  }

  async save() {
    await this.#inTurn(async () => (this.#stored = await post("save", { text: this.text, version: this.version })));
    await this.check();
  }

  /** Takes in what another program has made of the version that was asked about. It reports whether unsaved changes had to give way. */
  async follow(stored, after) {
    if (stored.version === after) return false;
    const clashed = await this.#inTurn(() => {
      if (after !== this.version) return false;
      const merged = stored.version === "" ? this.text : merge(this.#stored.text, this.text, stored.text);
      this.#stored = stored;
      this.#replace(merged ?? stored.text);
      return merged === null;
    });
    await this.check();
    return clashed;
  }
}
