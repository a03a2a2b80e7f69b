// Opens the file, and keeps the parts of the page in step with it.

import { Unauthorized, pause } from "../../assets/api.js";
import { byId, enable, html, isEnabled, say, setText, visible } from "../../assets/dom.js";
import { setUpTheme } from "../../assets/header.js";
import { askForToken, setUpToken } from "../../assets/signin.js";
import { get, post } from "./calls.js";
import { Canvas } from "./canvas.js";
import { Draft } from "./draft.js";
import { Palette } from "./palette.js";
import { Preview } from "./preview.js";
import { Sheet } from "./sheet.js";
import { start } from "./start.js";
import { Text } from "./text.js";

const retryInterval = 2000;

/** State picks the colour. */
function tell(message, state = "shutdown") {
  byId("notice").dataset.state = state;
  say(byId("notice"), message.replaceAll("\n", " · "));
}

/** Does some work, and returns its result, or else says what went wrong. */
async function attempt(work) {
  tell("");
  try {
    return await work();
  } catch (error) {
    return tell(error.message);
  }
}

class Page {
  #name;
  #draft;
  #kinds;
  #canvas;
  #sheet = null; // a script has none
  #palette = new Palette((type) => this.#add(type));
  #text;
  #preview;
  #selected = null;

  constructor(name, draft, palette) {
    [this.#name, this.#draft, this.#kinds] = [name, draft, palette.kinds];
    const isScript = /\.sql$/i.test(name);
    const actions = {
      select: (...choice) => this.#select(...choice), edit: (edit) => this.#edit(edit), open: (part) => this.#sheet.open(part), find: () => byId("palette-search").focus(),
    };
    document.querySelector("main").hidden = byId("actions").hidden = false;
    document.querySelector("main").classList.toggle("script", isScript);
    setText(byId("pipeline"), name);
    [this.#canvas, this.#text, this.#preview] = [new Canvas(actions, !isScript), new Text(draft, actions.select), new Preview(draft)];
    if (!isScript) this.#sheet = new Sheet(draft, palette, actions);
    this.#listen();
    this.#selected = (isScript ? draft.drawing.boxes.at(-1) : draft.drawing.boxes[0])?.name ?? null;
    this.#draw();
  }

  #listen() {
    const draft = this.#draft;
    const commands = {
      undo: () => draft.undo(), redo: () => draft.redo(), save: () => draft.save(), run: () => this.#run(), stop: () => post("stop"), "save-test": () => this.#saveTest(),
    };
    const perform = (id) => attempt(async () => {
      await this.#sheet?.flush();
      await commands[id]();
    });
    for (const id of Object.keys(commands)) byId(id).addEventListener("click", () => isEnabled(byId(id)) && perform(id));
    byId("show-text").addEventListener("click", ({ target }) => (target.ariaPressed = target.ariaPressed !== "true"));
    draft.addEventListener("change", () => this.#draw());
    addEventListener("beforeunload", (event) => !draft.isSaved && draft.canUndo && event.preventDefault());
    addEventListener("unhandledrejection", (event) => {
      event.preventDefault();
      tell(event.reason.message);
    });
    addEventListener("keydown", (event) => {
      const id = (event.ctrlKey || event.metaKey) && { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
      if (byId("given").open) return;
      if (event.key === "Escape") this.#canvas.focus();
      if (!id) return;
      event.preventDefault();
      perform(id);
    });
  }

  #draw(port) {
    const draft = this.#draft;
    const { length } = draft.checked.problems;
    setText(byId("phase"), [draft.isSaved ? "Saved" : "Not saved", length > 0 && `${length} mistake${length > 1 ? "s" : ""}`].filter(Boolean).join(" · "));
    byId("phase").dataset.state = length > 0 ? "shutdown" : draft.isSaved ? "started" : "not_yet_started";
    document.title = visible(`${draft.isSaved ? "" : "• "}${this.#name} · Weir Studio`);
    enable(byId("undo"), draft.canUndo);
    enable(byId("redo"), draft.canRedo);
    byId("graph").classList.toggle("outdated", !draft.checked.drawing);
    this.#palette.show([...draft.drawing.composites, ...this.#kinds]);
    this.#canvas.update(draft.drawing, draft.checked.problems, this.#selected);
    this.#text.update(this.#selected);
    this.#sheet?.update(this.#selected);
    this.#preview.update(this.#selected, port);
  }

  #select(name, port) {
    if (name === this.#selected && !port) return;
    this.#selected = name;
    this.#draw(port);
    this.#canvas.reveal(name);
    this.#text.reveal(this.#draft.box(name)?.line ?? 1);
  }

  /** Returns the operator that has been made or changed, which is then selected. */
  async #edit(edit) {
    const name = await attempt(() => this.#draft.edit(edit));
    if (name) this.#select(name);
    return name;
  }

  async #add(type) {
    const output = this.#draft.box(this.#selected)?.outputs.find(({ own }) => own);
    if (await this.#edit({ verb: "add", text: type, stream: output ? `${this.#selected}.${output.name}` : "" })) this.#sheet.open("settings");
  }

  async #run(fresh = false) {
    await this.#draft.save();
    try {
      await post("run", { fresh });
      location.assign("../?studio");
    } catch (error) {
      tell(error.message);
      if (fresh || !error.message.includes("--fresh")) return;
      const again = html("button", { id: "run-fresh" }, "Run with --fresh");
      again.addEventListener("click", () => attempt(() => this.#run(true)));
      byId("notice").append(" ", again);
    }
  }

  async #saveTest() {
    await this.#draft.save();
    const { file, name } = await post("test", this.#preview.request);
    tell(`Added the test “${name}” to ${file}. Run it with: weir test`, "started");
  }
}

/** Follows the file on disk, and the run. */
async function watch(draft) {
  for (let failed = false; ; ) {
    const after = draft.version;
    try {
      const { running, ...stored } = await get("file", { after });
      [byId("running").hidden, byId("run").hidden] = [!running, running];
      if (failed) tell("");
      failed = false;
      if (await draft.follow(stored, after)) tell("Another program has changed the same lines as you. This is its version; Undo brings yours back.", "suspended");
    } catch (error) {
      failed = true;
      tell(error instanceof TypeError || error instanceof Unauthorized ? "Studio does not answer, so nothing can be checked or saved. Copy the text to keep it." : error.message);
      await pause(retryInterval);
    }
  }
}

async function open() {
  const [stored, files] = await Promise.all([get("file"), get("data")]);
  byId("data-files").replaceChildren(...files.map(({ path }) => html("option", { value: path })));
  const { text, name } = stored.version === "" ? await start(stored.name, files, tell) : stored;
  const draft = new Draft(stored, text);
  new Page(name, draft, (await draft.check({ palette: true })).palette);
  watch(draft);
}

setUpToken();
setUpTheme();
open().catch((error) => (error instanceof Unauthorized ? askForToken() : tell(error.message)));
