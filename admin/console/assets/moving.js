// Moving about in a graph, by its buttons and by keyboard.

import { byId } from "./dom.js";

const directions = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const zoomStep = 1.25;
const panStep = 80;

export function setUpZoom(viewport) {
  byId("zoom-in").addEventListener("click", () => viewport.zoom(zoomStep));
  byId("zoom-out").addEventListener("click", () => viewport.zoom(1 / zoomStep));
  byId("fit").addEventListener("click", () => viewport.fit());
}

/** Reports whether the key was one of those. A box has a centre and a button. */
export function moveByKey({ key, shiftKey }, viewport, current, boxes) {
  const direction = directions[key];
  if (direction && shiftKey) viewport.pan(-direction[0] * panStep, -direction[1] * panStep);
  else if (direction) nearest(current.centre, direction, boxes)?.button.focus();
  else if (key.toLowerCase() === "f") viewport.fit();
  else if (key === "+" || key === "=") viewport.zoom(zoomStep);
  else if (key === "-") viewport.zoom(1 / zoomStep);
  else return false;
  return true;
}

/** The box that is next in a direction. Being off to the side counts against one. */
function nearest(from, [dx, dy], boxes) {
  const distance = ({ centre }) => {
    const [x, y] = [centre.x - from.x, centre.y - from.y];
    const ahead = x * dx + y * dy;
    return ahead > 1 ? ahead + Math.abs(x * dy + y * dx) * (dx ? 8 : 0.4) : Infinity;
  };
  return boxes.filter((box) => distance(box) < Infinity).sort((a, b) => distance(a) - distance(b))[0];
}
