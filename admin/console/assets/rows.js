// The live rows of one stream, as a table and a plot. Values stay the texts that the server sent.

import { pause, watchRows } from "./api.js";
import { Chart } from "./chart.js";
import { byId, cell, html, isBeingRead, setText, tableHead } from "./dom.js";
import * as format from "./format.js";
import { streamOf } from "./model.js";

const keptRows = 300;
const shownRows = 50;
const drawInterval = 500;
const retryInterval = 2000;

/** An operator's connected outputs, and then the streams that feed it. */
function streamsOf(model, op) {
  const outputs = op.outputs.filter((port) => port.connected).map((port) => ({ name: `${op.name}.${port.name}`, label: port.name, port }));
  const inputs = op.linksIn.map((i) => model.links[i]).map((link) => ({
    name: streamOf(link),
    label: `from ${streamOf(link).replace(/\.out$/, "")}`,
    port: model.operators.get(link.from).outputs.find((port) => port.name === link.from_port),
  }));
  return [...new Map([...outputs, ...inputs].map((stream) => [stream.name, stream])).values()];
}

export class Rows {
  #chart = new Chart(byId("plot"), 1, { label: format.axisNumber, empty: "No values yet" });
  #body = html("tbody");
  #streams = [];
  #columns = [];
  #rows = [];
  #drawn = []; // the rows on show
  #fresh = false;
  #held = false;
  #problem = "";
  #watching = null;

  constructor() {
    byId("stream").addEventListener("change", () => this.#choose());
    byId("plotted").addEventListener("change", () => this.#plot());
    byId("hold").addEventListener("click", () => this.#hold(!this.#held));
    setInterval(() => this.#draw(), drawInterval);
  }

  show(model, op) {
    this.#streams = streamsOf(model, op);
    byId("stream").replaceChildren(...this.#streams.map((stream) => html("option", {}, stream.label)));
    this.#choose();
  }

  /** Rows are only asked for while someone can see them. */
  set active(active) {
    if (active === (this.#watching !== null)) return;
    this.#watching?.abort();
    this.#watching = active ? new AbortController() : null;
    if (active && this.#stream) this.#watch(this.#stream.name, this.#watching.signal);
  }

  get #stream() {
    return this.#streams[byId("stream").selectedIndex];
  }

  #hold(held) {
    this.#held = held;
    byId("hold").setAttribute("aria-pressed", held);
  }

  #choose() {
    const columns = this.#stream?.port.columns ?? [];
    this.#columns = columns.map((column, place) => ({ ...column, place, numeric: format.isNumeric(column.type) })).filter((column) => !column.pruned);
    if (this.#stream?.port.changing) this.#columns.unshift({ name: "_change", type: "string", place: columns.length, numeric: false });
    const numeric = this.#columns.filter((column) => column.numeric);
    const likeliest = numeric.find((column) => column.type !== "int") ?? numeric.at(-1);
    byId("plotted").replaceChildren(...numeric.map((column) => html("option", { value: column.place }, column.name)));
    byId("plotted").value = likeliest?.place;
    byId("plot").hidden = byId("plotted-label").hidden = numeric.length === 0;
    this.#body.replaceChildren();
    byId("row-table").replaceChildren(tableHead(this.#columns), this.#body);
    [this.#rows, this.#fresh, this.#problem] = [[], true, ""];
    this.#hold(false);
    this.#draw();
    const wasActive = this.#watching !== null;
    this.active = false;
    this.active = wasActive;
  }

  async #watch(stream, signal) {
    while (!signal.aborted) {
      let next = pause(drawInterval); // so that a quick stream pays almost nothing for being watched
      try {
        await watchRows(stream, signal, (rows) => {
          if (signal.aborted) return;
          [this.#rows, this.#fresh, this.#problem] = [this.#rows.concat(rows).slice(-keptRows), true, ""];
        });
      } catch (error) {
        if (!signal.aborted) [this.#problem, next] = [error.message, pause(retryInterval)];
      }
      await next;
    }
  }

  #draw() {
    const still = this.#held || isBeingRead(byId("row-scroller"));
    setText(byId("rows-note"), this.#note(still));
    if (still || !this.#fresh) return;
    [this.#drawn, this.#fresh] = [this.#rows, false];
    this.#body.replaceChildren(...this.#drawn.slice(-shownRows).reverse().map((row) =>
      html("tr", this.#isDelete(row) ? { class: "deleted" } : {}, ...this.#columns.map(({ place, numeric }) => cell(row[place], numeric)))));
    this.#plot();
  }

  #isDelete(row) {
    return Boolean(this.#stream.port.changing) && row.at(-1) === "delete";
  }

  #note(still) {
    if (!this.#stream) return "Nothing is connected to it, so its rows are not made.";
    if (still) return this.#held ? "Held. The pipeline runs on." : "Held while you read; scroll to the top or clear the selection to go on.";
    const pruned = this.#stream.port.columns.filter((column) => column.pruned).map((column) => column.name);
    const note = this.#rows.length > 0 ? `A sample${this.#stream.port.changing ? " of its changes" : ""}, the newest first.` : this.#watching ? "Waiting for rows." : "No rows were seen.";
    return this.#problem || (pruned.length > 0 ? `${note} Not made, since nothing reads them: ${pruned.join(", ")}.` : note);
  }

  #plot() {
    const column = this.#columns.find(({ place }) => String(place) === byId("plotted").value);
    if (!column) return;
    const shown = this.#drawn.filter((row) => !this.#isDelete(row));
    const points = shown.map((row, i) => [i, Number(row[column.place] ?? NaN)]);
    this.#chart.draw(column.name, [{ key: shown.at(-1)?.[column.place] ?? "", points }], [0, points.length - 1], `last ${points.length} rows`);
  }
}
