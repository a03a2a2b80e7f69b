// The query box. Its answer is asked for again and again, and shown as a table or a plot.

import { Answer } from "./answer.js";
import { ask, pause } from "./api.js";
import { byId, html, isBeingSelected, setText, visible } from "./dom.js";
import * as format from "./format.js";

const leastPause = 1000;
const pauseFactor = 4; // times what a query takes, so that a slow one leaves the pipeline its processors

export class Query {
  #view = new Answer();
  #asking = null;
  #answer = null;

  constructor(views) {
    const text = byId("query-text");
    byId("query").hidden = false;
    byId("query-view").replaceChildren(...views.map(({ name }) => html("option", {}, name)));
    text.value = views[0].query;
    byId("query-view").addEventListener("change", ({ target }) => this.#run((text.value = views[target.selectedIndex].query)));
    byId("query-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#run(text.value);
    });
    text.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      byId("query-form").requestSubmit();
    });
    byId("answer-hold").addEventListener("click", ({ target }) => (target.ariaPressed = target.ariaPressed !== "true"));
    byId("answer-close").addEventListener("click", () => {
      this.#close();
      text.focus();
    });
  }

  #close() {
    this.#asking?.abort();
    this.#answer = null;
    byId("answer").hidden = byId("query-error").hidden = true;
    byId("answer-hold").ariaPressed = false;
  }

  /** A query that has had an answer is tried again after an error, and any other is given up. */
  async #run(sql) {
    this.#close();
    const { signal } = (this.#asking = new AbortController());
    do {
      const began = performance.now();
      if (!this.#answer || this.#isWatched()) {
        const [answer, error] = await ask(sql, signal).then((answer) => [answer], (error) => [null, error]);
        if (signal.aborted) return;
        byId("query-error").hidden = !error;
        if (error) byId("query-error").textContent = error.message.split("\n").map(visible).join("\n");
        else if (!isBeingSelected(byId("answer-table"))) this.#take(answer);
      }
      await pause(Math.max(leastPause, pauseFactor * (performance.now() - began)));
    } while (this.#answer && !signal.aborted);
  }

  #isWatched() {
    return !document.hidden && !isBeingSelected(byId("answer-table")) && byId("answer-hold").ariaPressed !== "true";
  }

  #take(answer) {
    this.#answer = answer;
    byId("answer").hidden = false;
    const count = `${answer.cut ? "The first " : ""}${format.count(answer.rows.length)} row${answer.rows.length === 1 ? "" : "s"}`;
    setText(byId("answer-note"), `${count}, as of ${format.clock(Date.now())} UTC.`);
    this.#view.show(answer.columns, answer.rows);
  }
}
