// The history of checkpoints.

import { command } from "./api.js";
import { byId, enable, html, isBeingRead, isEnabled, say, setText, svg, tableHead } from "./dom.js";
import * as format from "./format.js";

const barsWidth = 120;
const leastBars = 40;
const columns = [{ name: "Number", numeric: true }, { name: "At (UTC)", numeric: true }, { name: "Took", numeric: true }, { name: "Written", numeric: true }];

const cellsOf = (taken) => [format.count(taken.number), format.clock(taken.at), format.duration(taken.took_ns / 1e6), format.bytes(taken.written)];

function summary(latest, connected) {
  if (!latest) return "This run keeps none. Start it with --state to be able to resume.";
  if (latest.waiting && connected) return `The next one waits: ${latest.waiting}.`;
  return [
    latest.number === 0 && "None yet",
    `${latest.standby ? "Following" : "Kept in"} ${latest.store}`,
    latest.restored > 0 && `resumed from ${latest.restored}`,
    latest.restarts > 0 && `restarts: ${latest.restarts}`,
  ].filter(Boolean).join(" · ");
}

export class Checkpoints {
  #newest = "";
  #stood = "";

  constructor() {
    byId("checkpoint-now").addEventListener("click", ({ currentTarget }) => {
      if (!isEnabled(currentTarget)) return;
      say(byId("checkpoint-error"), "");
      command("checkpoint").catch((error) => say(byId("checkpoint-error"), error.message));
    });
  }

  update({ status, checkpoints = [] }, connected) {
    const latest = status.checkpoint;
    const stands = `${latest?.number} ${status.operators.map((op) => op.state)}`;
    if (stands !== this.#stood) say(byId("checkpoint-error"), ""); // it was about another moment
    this.#stood = stands;
    setText(byId("checkpoint-summary"), summary(latest, connected));
    byId("checkpoint-summary").classList.toggle("warning", Boolean(latest?.waiting));
    byId("checkpoint-now").hidden = byId("checkpoint-history").hidden = !latest;
    enable(byId("checkpoint-now"), connected && !latest?.standby);
    if (checkpoints.at(-1)?.at === this.#newest || isBeingRead(byId("checkpoint-scroller"))) return;
    this.#newest = checkpoints.at(-1)?.at;
    const newestFirst = checkpoints.toReversed();
    const longest = Math.max(1, ...checkpoints.map((taken) => taken.took_ns));
    setText(byId("checkpoint-longest"), checkpoints.length > 0 ? format.duration(longest / 1e6) : "");
    const step = barsWidth / Math.max(leastBars, checkpoints.length);
    byId("checkpoint-bars").replaceChildren(...newestFirst.map((taken, i) => {
      const height = Math.max(3, (100 * taken.took_ns) / longest);
      return svg("rect", { x: barsWidth - (i + 1) * step, y: 100 - height, width: step * 0.7, height }, svg("title", {}, cellsOf(taken).join(" · ")));
    }));
    byId("checkpoint-table").replaceChildren(tableHead(columns),
      html("tbody", {}, ...newestFirst.map((taken) => html("tr", {}, ...cellsOf(taken).map((text) => html("td", { class: "number" }, text))))));
  }
}
