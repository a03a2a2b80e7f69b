// The selected operator: its figures, its charts and its buttons.

import { command, get } from "./api.js";
import { Chart } from "./chart.js";
import { Details } from "./details.js";
import { byId, enable, isEnabled, say, setText, showTerms } from "./dom.js";
import * as format from "./format.js";
import { Rows } from "./rows.js";
import { setUpTabs } from "./tabs.js";

const chartMinutes = [1, 2, 5, 10];

const applies = {
  suspend: (states) => states.has("started"),
  resume: (states) => states.has("suspended") || states.has("not_yet_started"),
  restart: (states) => states.size > 0,
};

export class Inspector {
  #rates = new Chart(byId("rate-chart"), 2, { label: format.short, fromZero: true, empty: "Measuring" });
  #watermarks = new Chart(byId("watermark-chart"), 1, { label: format.axisTime, empty: "No watermark" });
  #rows = new Rows();
  #details = new Details();
  #model;
  #op = null;
  #connected = true;
  #commanding = false;

  constructor(model) {
    this.#model = model;
    setUpTabs(byId("tabs"), () => this.#watchRows());
    document.addEventListener("visibilitychange", () => this.#watchRows());
    for (const verb of Object.keys(applies)) byId(verb).addEventListener("click", () => isEnabled(byId(verb)) && this.#command(verb));
  }

  /** Shows the named operator from the next update on, or none. */
  show(name) {
    this.#op = this.#model.operators.get(name) ?? null;
    byId("inspector").hidden = !this.#op;
    this.#tell({});
    if (!this.#op) return;
    setText(byId("selected"), name);
    this.#rows.show(this.#model, this.#op);
    this.#details.show(this.#op);
  }

  update(connected) {
    this.#connected = connected;
    this.#watchRows();
    const op = this.#op;
    if (!op) return;
    const live = this.#model.live(op.name);
    const size = op.composite ? `composite of ${op.leaves.length}` : `${live.partitions} partition${live.partitions === 1 ? "" : "s"}`;
    setText(byId("selected-kind"), [op.type, size, op.why].filter(Boolean).join(" · "));
    setText(byId("selected-state"), live.stateName);
    byId("selected-state").dataset.state = live.state;
    showTerms(byId("figures"), {
      "Rows in": format.count(live.rowsIn),
      "Rows out": format.count(live.rowsOut),
      Rejected: format.count(live.rejected),
      Dropped: format.count(live.dropped),
      Waiting: format.count(live.queued_rows),
      "Input queue": format.percent(this.#model.flowOf(op.linksIn).pressure),
      Busy: format.percent(live.busy),
      "State in memory": format.bytes(live.state_bytes),
      "State on disk": format.bytes(live.state_disk_bytes),
      "Hit rate": format.percent(1 - Math.min(live.state_misses, live.state_lookups) / Math.max(live.state_lookups, 1)),
    });
    this.#enableButtons();
    this.#drawCharts(live);
    this.#details.showRejects(live.rejected, this.#model.figures.status.rejects_file, connected);
    // A failure here is the connection's, which the page reports.
    if (connected) get("operator", { name: op.name }).then((details) => op === this.#op && this.#details.update(details), () => {});
  }

  #tell({ error = "", done = "" }) {
    say(byId("command-error"), error);
    say(byId("command-done"), done);
  }

  #watchRows() {
    this.#rows.active = this.#connected && this.#op !== null && !byId("rows").hidden && !document.hidden;
  }

  #enableButtons() {
    const { states } = this.#model.live(this.#op.name);
    for (const [verb, test] of Object.entries(applies)) enable(byId(verb), this.#connected && !this.#commanding && test(states));
  }

  #drawCharts(live) {
    const history = this.#model.history(this.#op.name);
    const now = history.at(-1)?.at ?? 0;
    const minutes = chartMinutes.find((each) => each * 60 >= now - history[0]?.at) ?? chartMinutes.at(history.length > 0 ? -1 : 0);
    const range = [now - minutes * 60, now];
    const points = (figure) => history.filter(({ at }) => at >= range[0]).map((reading) => [reading.at, reading[figure]]);
    const span = `last ${minutes} min`;
    this.#rates.draw("Rate", [
      { key: `out ${format.rate(live.rateOut)}`, points: points("rateOut") },
      { key: `in ${format.rate(live.rateIn)}`, points: points("rateIn") },
    ], range, span);
    const watermark = live.watermark === null ? "" : `${format.day(live.watermark)} ${format.clock(live.watermark)}`;
    this.#watermarks.draw("Watermark", [{ key: watermark, points: points("watermark") }], range, `UTC, ${span}`);
  }

  async #command(verb) {
    const { name } = this.#op;
    this.#commanding = true;
    this.#enableButtons();
    this.#tell({});
    try {
      await command(verb, { operator: name });
      if (verb === "restart") this.#tell({ done: `Restarted ${name} at ${format.clock(Date.now())} UTC, with its state.` });
    } catch (error) {
      this.#tell({ error: `Could not ${verb} ${name}: ${error.message}` });
    }
    this.#commanding = false; // the next figures enable the buttons that then apply
  }
}
