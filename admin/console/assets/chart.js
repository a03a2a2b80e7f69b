// A small line chart.

import { html, setAttributes, setText, svg } from "./dom.js";

const size = 100;

function pathOf(points, toX, toY) {
  let drawing = false;
  return points.map(([x, y]) => {
    const joined = drawing;
    drawing = Number.isFinite(y);
    return drawing ? `${joined ? "L" : "M"}${toX(x).toFixed(2)},${toY(y).toFixed(2)}h0` : "";
  }).join("");
}

/** The least of 1, 2, 2.5, 5 and 10 times a power of ten that is above a value. */
function roundAbove(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 2.5, 5, 10].find((step) => step * power > value);
}

export class Chart {
  #title = html("span", { class: "title" });
  #high = html("span");
  #low = html("span");
  #span = html("span", { class: "span" });
  #empty = html("span", { class: "empty" });
  #keys;
  #paths;
  #drawing;
  #options;

  /** Options are label(y, range), fromZero, and empty, which is shown while there are no points. */
  constructor(figure, seriesCount, options) {
    const classes = Array.from({ length: seriesCount }, (_, i) => `series-${i}`);
    this.#options = options;
    this.#keys = classes.map((name) => html("span", { class: `key ${name}` }));
    this.#paths = classes.map((name) => svg("path", { class: name }));
    this.#drawing = svg("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", role: "img" }, ...this.#paths.toReversed());
    figure.classList.add("chart");
    figure.append(html("figcaption", {}, this.#title, ...this.#keys), html("div", { class: "axis" }, this.#high, this.#low), this.#drawing, this.#empty, this.#span);
  }

  /** A series is {key, points}, and a point [x, y]. A y that is no number leaves a gap. */
  draw(title, series, [from, to], span) {
    const { label, fromZero, empty } = this.#options;
    const values = series.flatMap(({ points }) => points.map(([, y]) => y)).filter(Number.isFinite);
    const some = values.length > 0;
    const [low, high] = fromZero ? [0, roundAbove(Math.max(0, ...values))] : [Math.min(...values), Math.max(...values)];
    const [lowLabel, highLabel] = some ? [label(low, high - low), label(high, high - low)] : ["", ""];
    const toX = (x) => (size * (x - from)) / (to - from || 1);
    const toY = (y) => (high === low ? size / 2 : size - (size * (y - low)) / (high - low));
    series.forEach(({ key, points }, i) => {
      setText(this.#keys[i], key);
      this.#paths[i].setAttribute("d", pathOf(points, toX, toY));
    });
    setText(this.#title, title);
    setText(this.#high, highLabel);
    setText(this.#low, lowLabel);
    setText(this.#span, some ? span : "");
    setText(this.#empty, some ? "" : empty);
    setAttributes(this.#drawing, { "aria-label": some ? `${title}, ${span}, on a scale from ${lowLabel} to ${highLabel}` : empty });
  }
}
