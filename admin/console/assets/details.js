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

/** Names the reject's operator unless that is the one on show. */
export function rejection(reject, shown) {
  const source = [reject.at && `${format.clock(reject.at)} UTC`, reject.operator === shown ? "" : reject.operator, reject.position].filter(Boolean).join(" · ");
  return html("article", { class: "reject" },
    html("p", { class: "muted" }, html("span", { class: "reason" }, reject.reason), ` ${source}`),
    html("p", {}, reject.message),
    html("code", {}, reject.data ?? ""));
}

export class Details {
  #op;
  #shown = new Map(); // what each part was last built from
  #settings = html("div");
  #meters = html("div");
  #rejects = html("div");
  #rejectsNote = muted("");

  show(op) {
    this.#op = op;
    this.#shown.clear();
    for (const part of [this.#rejects, this.#meters]) part.replaceChildren();
    this.#settings.replaceChildren(muted("They are shown only while the run answers."));
    byId("rejects").replaceChildren(this.#rejects, this.#rejectsNote);
    byId("settings").replaceChildren(this.#settings, this.#meters);
    byId("schemas").replaceChildren(...op.inputs.flatMap((port) => schema("Input", port)), ...op.outputs.flatMap((port) => schema("Output", port)));
  }

  /** Says where the rejects are, since only the last few of this run can be listed. */
  showRejects(count, file, connected) {
    const hasPort = this.#op.outputs.some((port) => port.name === "errors" && port.connected);
    const place = hasPort || !file ? "have left by an errors port" : `are in ${file}`;
    const listed = connected ? " Only the last few since this run began are listed here." : "";
    setText(byId("reject-count"), count > 0 ? format.short(count) : "");
    setText(this.#rejectsNote, count > 0 ? `The rejected rows, ${format.count(count)} in all, ${place}.${listed}` : "No row has been rejected.");
  }

  update({ settings = [], meters = [], rejects = [] }) {
    const none = this.#op.composite ? "A composite’s settings are those of the operators inside it." : "Every setting is at its default.";
    this.#rebuild(this.#settings, settings, () => [settings.length > 0 ? pairs(settings) : muted(none)]);
    this.#rebuild(this.#meters, meters, () => (meters.length > 0 ? [html("h3", {}, "Counters and gauges"), pairs(meters)] : []));
    this.#rebuild(this.#rejects, rejects, () => rejects.map((reject) => rejection(reject, this.#op.name)));
  }

  #rebuild(part, data, build) {
    const text = JSON.stringify(data);
    if (this.#shown.get(part) === text || isBeingRead(part.parentElement)) return;
    this.#shown.set(part, text);
    part.replaceChildren(...build());
  }
}
