// The settings, schemas and rejects of the selected operator.

import { byId, html, isBeingRead, setText } from "./dom.js";
import * as format from "./format.js";

const muted = (text) => html("p", { class: "muted" }, text);

const pairs = (values) =>
  html("dl", { class: "pairs" }, ...values.flatMap(({ name, text }) =>
    [html("dt", {}, name), html("dd", {}, ...text.split("\n").map((line) => html("div", {}, line)))]));

function schema(direction, port) {
  const columns = port.columns.flatMap((column) => [
    html("dt", {}, column.name),
    html("dd", {}, column.type, html("span", { class: "muted" }, column.pruned && port.connected ? "  not read" : "")),
  ]);
  return [html("h3", {}, `${direction} `, html("code", {}, port.name), port.changing ? ", changing" : "", port.connected ? "" : ", not connected"), html("dl", { class: "pairs" }, ...columns)];
}

function rejection(reject, op) {
  const source = [reject.operator === op.name ? "" : reject.operator, reject.position].filter(Boolean).join(" · ");
  return html("article", { class: "reject" },
    html("p", { class: "muted" }, html("span", { class: "reason" }, reject.reason), ` ${format.clock(reject.at)} UTC ${source}`),
    html("p", {}, reject.message),
    html("code", {}, reject.data ?? ""));
}

export class Details {
  #op;
  #shown = new Map(); // what each part was last built from
  #settings = html("div");
  #meters = html("div");

  show(op) {
    this.#op = op;
    this.#shown.clear();
    for (const part of [byId("rejects"), this.#settings, this.#meters]) part.replaceChildren();
    byId("settings").replaceChildren(this.#settings, this.#meters);
    byId("schemas").replaceChildren(...op.inputs.flatMap((port) => schema("Input", port)), ...op.outputs.flatMap((port) => schema("Output", port)));
  }

  showRejectCount(count) {
    setText(byId("reject-count"), count > 0 ? format.short(count) : "");
  }

  update({ settings = [], meters = [], rejects = [] }) {
    const none = this.#op.composite ? "A composite’s settings are those of the operators inside it." : "Every setting is at its default.";
    this.#rebuild(this.#settings, settings, () => [settings.length > 0 ? pairs(settings) : muted(none)]);
    this.#rebuild(this.#meters, meters, () => (meters.length > 0 ? [html("h3", {}, "Counters and gauges"), pairs(meters)] : []));
    this.#rebuild(byId("rejects"), rejects, () =>
      (rejects.length > 0 ? rejects.map((reject) => rejection(reject, this.#op)) : [muted("No row has been rejected since the run began.")]));
  }

  #rebuild(part, data, build) {
    const text = JSON.stringify(data);
    if (this.#shown.get(part) === text || isBeingRead(part)) return;
    this.#shown.set(part, text);
    part.replaceChildren(...build());
  }
}
