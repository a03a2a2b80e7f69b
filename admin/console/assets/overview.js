// The table of all operators, shown while none is selected.

import { byId, html, setAttributes, setText, tableHead } from "./dom.js";
import * as format from "./format.js";

const blank = "·";

const orBlank = (value, spell) => (value > 0 ? spell(value) : blank);

// A rare column leaves its room to the names until it has a figure.
const columns = [
  { name: "In", text: (live) => orBlank(live.rateIn, format.rate) },
  { name: "Out", text: (live) => orBlank(live.rateOut, format.rate) },
  { name: "Waiting", text: (live) => orBlank(live.queued_rows, format.short) },
  { name: "Busy", text: (live) => orBlank(Math.round(live.busy * 100) / 100, format.percent) },
  { name: "State", text: (live) => orBlank(live.state_bytes, format.bytes) },
  { name: "On disk", rare: true, text: (live) => orBlank(live.state_disk_bytes, format.bytes) },
  { name: "Rejected", rare: true, text: (live) => orBlank(live.rejected, format.short) },
  { name: "Dropped", rare: true, text: (live) => orBlank(live.dropped, format.short) },
].map((column) => ({ ...column, numeric: true }));

export class Overview {
  #model;
  #rows;

  constructor(model, select) {
    this.#model = model;
    this.#rows = [...model.operators.values()].filter((op) => !op.composite).map(({ name }) => {
      const button = html("button", { class: "state" }, name);
      button.addEventListener("click", () => select(name));
      return { name, button, cells: columns.map(() => html("td", { class: "number" })) };
    });
    byId("operators").replaceChildren(tableHead([{ name: "Name" }, ...columns]),
      html("tbody", {}, ...this.#rows.map(({ button, cells }) => html("tr", {}, html("th", { scope: "row" }, button), ...cells))));
  }

  update() {
    for (const { name, button, cells } of this.#rows) {
      const live = this.#model.live(name);
      setAttributes(button, { "data-state": live.state, title: `${name}: ${live.stateName}` });
      columns.forEach((column, i) => setText(cells[i], column.text(live)));
    }
    columns.forEach(({ rare }, i) => {
      const hidden = Boolean(rare) && this.#rows.every(({ cells }) => cells[i].textContent === blank);
      for (const { cells } of byId("operators").rows) cells[i + 1].hidden = hidden;
    });
  }
}
