// Some rows, as a table or as a plot of one column.

import { Chart } from "./chart.js";
import { byId, cell, html, tableHead } from "./dom.js";
import * as format from "./format.js";

const isTime = ({ type }) => /^(timestamp|date)\b/.test(type);

export class Answer {
  #chart = new Chart(byId("answer-plot"), 1, { label: format.axisNumber, empty: "No values" });
  #columns = [];
  #rows = [];

  constructor() {
    byId("answer-plotted").addEventListener("change", () => this.#draw());
  }

  /** Goes on plotting the column of the same name, if there is one. */
  show(columns, rows) {
    const choice = byId("answer-plotted");
    const plotted = this.#columns[choice.value]?.name;
    if (JSON.stringify(columns) !== JSON.stringify(this.#columns.map(({ name, type }) => ({ name, type }))) || choice.length === 0) {
      this.#columns = columns.map((column, place) => ({ ...column, place, numeric: format.isNumeric(column.type) }));
      const plots = this.#columns.filter(({ numeric }) => numeric);
      choice.replaceChildren(html("option", { value: "" }, "a table"), ...plots.map(({ name, place }) => html("option", { value: place }, `a plot of ${name}`)));
      choice.value = plots.find(({ name }) => name === plotted)?.place ?? "";
    }
    this.#rows = rows;
    this.#draw();
  }

  #draw() {
    const columns = this.#columns;
    const plotted = columns[byId("answer-plotted").value];
    byId("answer-plot").hidden = !plotted;
    byId("answer-scroller").hidden = Boolean(plotted);
    if (plotted) return this.#plot(plotted);
    byId("answer-table").replaceChildren(tableHead(columns),
      html("tbody", {}, ...this.#rows.map((row) => html("tr", {}, ...columns.map(({ place, numeric }) => cell(row[place], numeric))))));
  }

  /** Values are placed by the first column of times, if there is one. */
  #plot({ name, place }) {
    const time = this.#columns.find(isTime);
    const points = this.#rows.map((row, i) => [time ? Date.parse(row[time.place]) : i, Number(row[place] ?? NaN)])
      .filter(([x]) => Number.isFinite(x)).sort(([a], [b]) => a - b);
    const range = [points[0]?.[0] ?? 0, points.at(-1)?.[0] ?? 0];
    const span = time ? `${time.name}, ${range.map((end) => format.axisTime(end, range[1] - range[0])).join(" to ")} UTC` : "in the order of the rows";
    this.#chart.draw(name, [{ key: "", points }], range, span);
  }
}
