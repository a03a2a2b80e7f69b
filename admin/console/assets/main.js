// Connects to the run, and keeps the parts of the page up to date.

import { Unauthorized, command, get, pause } from "./api.js";
import { Checkpoints } from "./checkpoints.js";
import { byId } from "./dom.js";
import * as format from "./format.js";
import { Graph } from "./graph.js";
import { setUpTheme, showDiagnosis, showPhase, showRun } from "./header.js";
import { Inspector } from "./inspector.js";
import { Model } from "./model.js";
import { Overview } from "./overview.js";
import { Query } from "./query.js";
import { askForToken, setUpToken } from "./signin.js";

const retryInterval = 2000;
const longestSilence = 4000; // after which figures are no longer shown as live

class Page {
  #model;
  #graph;
  #inspector;
  #overview;
  #checkpoints = new Checkpoints();
  #selected = null;
  #connected = true;

  constructor(topology, views, figures) {
    if (views.length > 0) new Query(views);
    const model = (this.#model = new Model(topology));
    this.#inspector = new Inspector(model);
    this.#graph = new Graph(model, (name) => this.#select(name));
    this.#overview = new Overview(model, (name) => this.#graph.choose(name));
    byId("widen").addEventListener("click", () => this.#widen(byId("widen").ariaPressed !== "true"));
    byId("deselect").addEventListener("click", () => this.#deselect());
    addEventListener("keydown", (event) => event.key === "Escape" && this.#selected !== null && this.#deselect());
    document.querySelector("main").hidden = false;
    this.update(figures);
    this.#graph.draw();
  }

  update(figures) {
    this.#model.update(figures);
    this.#connected = !figures.ended;
    document.body.classList.remove("stale");
    showRun(figures);
    byId("stop").hidden = figures.ended;
    this.#draw();
  }

  disconnect() {
    this.#connected = false;
    this.#model.goStale();
    document.body.classList.add("stale");
    showDiagnosis("Not known, since the run does not answer.", false);
    this.#draw();
  }

  #draw() {
    this.#graph.update(this.#selected);
    this.#inspector.update(this.#connected);
    this.#checkpoints.update(this.#model.figures, this.#connected);
    if (this.#selected === null) this.#overview.update();
  }

  #widen(wide) {
    if (wide) this.#select(null);
    if (byId("widen").ariaPressed === String(wide)) return;
    byId("widen").ariaPressed = wide;
    this.#graph.draw();
  }

  #select(name) {
    if (name !== null) this.#widen(false);
    if (name === this.#selected) return;
    this.#selected = name;
    byId("overview").hidden = name !== null;
    this.#inspector.show(name);
    this.#draw();
  }

  #deselect() {
    this.#select(null);
    this.#graph.focus();
  }
}

/** Goes on after the run's end, since another may take its address. */
async function follow() {
  let page, latest, heardAt;
  const goStale = () => {
    if (latest?.ended) return;
    page?.disconnect();
    const age = page ? ` These figures are from ${format.clock(heardAt)} UTC.` : "";
    showPhase("Disconnected", "suspended", `The run does not answer, and may have ended.${age} Still trying.`);
  };
  for (let wait = false; ; ) {
    let figures, topology, views;
    const silence = setTimeout(goStale, longestSilence);
    try {
      figures = await get("figures", wait ? { wait: "" } : {});
      if (!page) [topology, views] = await Promise.all([get("topology"), get("views")]);
    } catch (error) {
      figures = null;
      goStale();
      if (error instanceof Unauthorized) {
        showPhase("No access", "shutdown");
        byId("totals").hidden = true;
        return askForToken();
      }
    } finally {
      clearTimeout(silence);
    }
    if (figures && page && figures.run !== latest.run) return location.reload();
    if (figures && !latest?.ended) {
      if (page) page.update(figures);
      else page = new Page(topology, views, figures);
      [latest, heardAt] = [figures, Date.now()];
    }
    wait = Boolean(figures) && !figures.ended;
    if (!wait) await pause(retryInterval);
  }
}

/** Studio runs a pipeline in its own process, and sends its page here. */
function setUpStudio() {
  byId("studio").hidden = !new URLSearchParams(location.search).has("studio");
  byId("stop").addEventListener("click", () => command("stop").catch(() => {})); // the figures say what has come of it
}

setUpToken();
setUpTheme();
setUpStudio();
follow();
