// One stream in the graph: its line, its rate and its back-pressure.

import { html, setAttributes, setText, svg } from "./dom.js";
import * as format from "./format.js";

const arrowLength = 6;

/** Leaves a box by its bottom or top, near to where the route heads. */
function anchor(box, towards) {
  const middle = box.x + box.width / 2;
  const reach = box.width / 2 - 18;
  return { x: middle + reach * Math.tanh((towards.x - middle) / (2.5 * reach)), y: towards.y > box.y ? box.y + box.height : box.y };
}

function curve(points) {
  return points.map((to, i) => {
    if (i === 0) return `M${to.x},${to.y}`;
    const from = points[i - 1];
    const y = (from.y + to.y) / 2;
    return `C${from.x},${y} ${to.x},${y} ${to.x},${to.y}`;
  }).join("");
}

/** Runs straight past each rank of boxes, and turns only between them. */
export function route(layout, boxes) {
  const { label } = layout;
  const [from, to] = [boxes.get(layout.from), boxes.get(layout.to)];
  const closed = [...boxes.values()].filter((box) => !box.open);
  const bends = layout.points.slice(1, -1).flatMap(({ x, y }) => {
    const beside = closed.find((box) => y > box.y && y < box.y + box.height);
    if (!beside) return y === label.y ? [label] : [];
    const ends = [{ x, y: beside.y }, { x, y: beside.y + beside.height }];
    return from.y < to.y ? ends : ends.reverse();
  });
  return [anchor(from, bends[0] ?? label), ...bends, anchor(to, bends.at(-1) ?? label)];
}

/** Draws a line through some points, with its head at the last. */
export function arrow(points) {
  const tip = points.at(-1);
  const base = tip.y - Math.sign(tip.y - points.at(-2).y) * arrowLength;
  return svg("g", { class: "edge" },
    svg("path", { class: "line", d: curve([...points.slice(0, -1), { x: tip.x, y: base }]) }),
    svg("path", { class: "arrow", d: `M${tip.x},${tip.y}L${tip.x - 4},${base}h8z` }));
}

export class Edge {
  #rate = html("span");

  constructor(layout, boxes) {
    this.layout = layout;
    this.line = arrow(route(layout, boxes));
    this.label = html("div", { class: "edge-label", role: "img", "data-from": layout.from, "data-to": layout.to },
      ...(layout.port ? [html("span", { class: "port" }, layout.port)] : []), this.#rate);
    Object.assign(this.label.style, { left: `${layout.label.x}px`, top: `${layout.label.y}px` });
  }

  update(model, selected) {
    const { from, to, links } = this.layout;
    const { rate, queued, pressure } = model.flowOf(links);
    const flow = pressure >= 0.95 ? "full" : pressure >= 0.25 ? "filling" : rate > 0 ? "flowing" : "idle";
    const note = { full: " · full", filling: ` · ${format.percent(pressure)}` }[flow] ?? "";
    const changing = links.some((i) => model.links[i].changing);
    const title = `${from} to ${to}${changing ? ", changing rows" : ""}: ${format.rate(rate)}, ${format.count(queued)} rows waiting, queue ${format.percent(pressure)} full`;
    setText(this.#rate, (changing ? "± " : "") + format.rate(rate) + note);
    setAttributes(this.label, { "data-flow": flow, title, "aria-label": title });
    setAttributes(this.line, { "data-flow": flow, "data-selected": selected === from || selected === to });
    this.line.style.setProperty("--weight", Math.min(3.2, 1 + Math.log10(1 + rate) / 3).toFixed(1));
  }
}
