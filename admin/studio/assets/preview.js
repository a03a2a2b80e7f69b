// The rows of the selected operator, on a sample of its sources.

import { Answer } from "../../assets/answer.js";
import { rejection } from "../../assets/details.js";
import { byId, enable, html, setText } from "../../assets/dom.js";
import * as format from "../../assets/format.js";
import { setUpTabs } from "../../assets/tabs.js";
import { post } from "./calls.js";

export class Preview {
  #draft;
  #answer = new Answer();
  #given = {}; // rows by source
  #name = null;
  #ports = "";
  #asked = "";
  #asking = null;

  constructor(draft) {
    this.#draft = draft;
    setUpTabs(byId("tabs"), () => {});
    byId("preview-port").addEventListener("change", () => this.update(this.#name));
  }

  /** What a preview, or a test of it, is asked for by. */
  get request() {
    return { text: this.#draft.text, stream: byId("preview-port").value, given: this.#given };
  }

  update(name, port) {
    const box = this.#draft.box(name);
    this.#offer(box, port);
    this.#name = name;
    setText(byId("preview-title"), box ? `Preview of ${name}` : "Preview");
    if (!box) this.#clear("Select a box to see its rows.");
    else if (!this.#draft.isChecked) this.#goStale();
    else if (this.#asked !== JSON.stringify(this.request)) this.#ask();
  }

  /** A sink's name stands for the rows that it is given. */
  #offer(box, wanted) {
    const list = byId("preview-port");
    const own = box?.outputs.filter((port) => port.own || this.#draft.drawing.links.some((link) => link.from === box.name && link.from_port === port.name)) ?? [];
    const options = own.map(({ name }, i) => [i === 0 && own[0].own ? box.name : `${box.name}.${name}`, name]);
    if (box && !box.outputs[0].own) options.unshift([box.name, "what it is given"]);
    if (this.#ports !== JSON.stringify(options)) {
      list.replaceChildren(...options.map(([value, label]) => html("option", { value }, label)));
      this.#ports = JSON.stringify(options);
    }
    if (wanted) list.selectedIndex = options.findIndex(([, label]) => label === wanted);
    list.hidden = list.length < 2;
  }

  #goStale() {
    this.#asking?.abort();
    this.#asked = "";
    byId("preview").ariaBusy = true;
    enable(byId("save-test"), false);
  }

  #clear(message) {
    this.#goStale();
    this.#show({ columns: [], rows: [], rejects: [], count: null, rejected: 0 }, [html("span", { class: "muted" }, message)]);
  }

  async #ask() {
    this.#goStale();
    const [{ request }, { signal }] = [this, (this.#asking = new AbortController())];
    this.#asked = JSON.stringify(request);
    try {
      const previewed = await post("preview", request, signal);
      if (signal.aborted) return;
      this.#show(previewed, this.#noteOn(previewed));
      enable(byId("save-test"), !previewed.failure && !previewed.cut);
    } catch (error) {
      if (signal.aborted) return;
      this.#clear(`No preview: ${error.message}.`);
      this.#asked = JSON.stringify(request);
      byId("preview-note").append(...Object.keys(this.#given).filter((name) => this.#given[name]).map((name) => this.#source({ name, note: "the rows that you gave" })));
    }
  }

  #show({ columns, rows, rejects, count, rejected }, note) {
    byId("preview").ariaBusy = false;
    byId("preview-note").replaceChildren(...note);
    setText(byId("row-count"), count === null ? "" : format.count(count));
    setText(byId("reject-count"), rejected > 0 ? format.count(rejected) : "");
    this.#answer.show(columns, rows);
    byId("rejects").replaceChildren(...(rejects.length > 0 ? rejects.map((reject) => rejection(reject, this.#name)) : [html("p", { class: "muted" }, "No row was rejected.")]));
  }

  #noteOn({ sources, failure, cut, changing, rows, count }) {
    const remarks = [changing && "These are what its changes add up to.", cut && "It was ended early.", rows.length < count && `The first ${format.count(rows.length)} are shown.`];
    return [
      ...(failure ? [html("span", { class: "error" }, `It failed: ${failure}`)] : []),
      ...sources.map((source) => this.#source(source)), html("span", { class: "muted" }, remarks.filter(Boolean).join(" ")),
    ];
  }

  #source({ name, note, lacking }) {
    const button = html("button", { class: lacking ? "source warning" : "source", title: "Give it other rows" }, `${name}: ${note}${lacking ? ". Give it some" : ""}`);
    button.addEventListener("click", () => {
      setText(byId("given-title"), `Rows for ${name}`);
      byId("given-rows").value = this.#given[name] ?? "";
      byId("given").addEventListener("close", () => {
        this.#given = { ...this.#given, [name]: byId("given-rows").value };
        this.update(this.#name);
      }, { once: true });
      byId("given").showModal();
    });
    return button;
  }
}
