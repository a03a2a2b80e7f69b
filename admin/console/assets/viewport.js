// Panning and zooming. The view follows the window until someone moves it.

const leastScale = 0.1;
const greatestScale = 2.5;
const farScale = 0.72; // below which a box shows only its name
const fittedScale = 1.15; // at most
const legibleScale = 0.65; // at least, until someone asks for all of it
const padding = 20;
const dragThreshold = 4;

export class Viewport {
  #frame;
  #canvas;
  #size = { width: 1, height: 1 };
  #x = 0;
  #y = 0;
  #scale = 1;
  #fitted = true;
  #least = legibleScale;

  constructor(frame, canvas) {
    this.#frame = frame;
    this.#canvas = canvas;
    new ResizeObserver(() => this.#fitted && this.fit(this.#least)).observe(frame);
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event));
  }

  resize(size) {
    this.#size = size;
    if (this.#fitted) this.fit(this.#least);
  }

  /** Shows all of it or, if that would take less than some scale, the middle of its top. */
  fit(least = leastScale) {
    const { clientWidth, clientHeight } = this.#frame;
    const { width, height } = this.#size;
    this.#scale = Math.max(least, Math.min(fittedScale, (clientWidth - padding) / width, (clientHeight - padding) / height));
    this.#moveTo((clientWidth - width * this.#scale) / 2, Math.max(padding / 2, (clientHeight - height * this.#scale) / 2));
    [this.#fitted, this.#least] = [true, least];
  }

  zoom(factor, x = this.#frame.clientWidth / 2, y = this.#frame.clientHeight / 2) {
    const ratio = Math.min(greatestScale, Math.max(leastScale, this.#scale * factor)) / this.#scale;
    this.#scale *= ratio;
    this.#moveTo(x - (x - this.#x) * ratio, y - (y - this.#y) * ratio);
  }

  pan(dx, dy) {
    this.#moveTo(this.#x + dx, this.#y + dy);
  }

  /** Zooms in on an element, unless it can be read where it is. */
  approach(element) {
    if (this.#scale >= farScale) return this.reveal(element);
    this.zoom(1 / this.#scale);
    const [inner, outer] = [element.getBoundingClientRect(), this.#frame.getBoundingClientRect()];
    this.pan((outer.left + outer.right - inner.left - inner.right) / 2, (outer.top + outer.bottom - inner.top - inner.bottom) / 2);
  }

  /** Pans just far enough to show an element. */
  reveal(element) {
    const [inner, outer] = [element.getBoundingClientRect(), this.#frame.getBoundingClientRect()];
    const shift = (near, far) => (inner[near] < outer[near] ? outer[near] - inner[near] + padding : inner[far] > outer[far] ? outer[far] - inner[far] - padding : 0);
    const [dx, dy] = [shift("left", "right"), shift("top", "bottom")];
    if (dx || dy) this.pan(dx, dy);
  }

  #moveTo(x, y) {
    [this.#x, this.#y, this.#fitted] = [x, y, false];
    this.#canvas.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px) scale(${this.#scale})`;
    this.#canvas.style.setProperty("--scale", this.#scale);
    this.#canvas.classList.toggle("far", this.#scale < farScale);
  }

  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.#frame.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    this.zoom(Math.exp(-pixels / 500), event.clientX - left, event.clientY - top);
  }

  #drag(start) {
    const dragging = new AbortController();
    const options = { signal: dragging.signal };
    let last = start;
    addEventListener("pointermove", (event) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (event.pointerId !== start.pointerId || (last === start && Math.hypot(dx, dy) < dragThreshold)) return;
      this.#frame.setPointerCapture(event.pointerId); // so that the drag ends in no click
      this.pan(dx, dy);
      last = event;
    }, options);
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => dragging.abort(), options);
  }
}
