// What is known of the pipeline: its shape, its latest figures, and a bounded history.

const historyLength = 600; // readings, a second apart
const rateReadings = 5; // that a rate is averaged over

const summed = ["rejected", "dropped", "queued_rows", "state_bytes", "state_disk_bytes", "state_lookups", "state_misses"];
const stateNames = { started: "Running", suspended: "Suspended", shutdown: "Shut down", not_yet_started: "Not started" };
const worstFirst = ["shutdown", "suspended", "not_yet_started", "started"];

export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

export const isWithin = (name, outer) => name === outer || name.startsWith(`${outer}/`);

export const streamOf = (link) => `${link.from}.${link.from_port}`;

function keep(list, item, limit) {
  if (list.push(item) > limit) list.shift();
}

export class Model {
  #readings = [];
  #states = "";
  #linkRates = [];
  #live = new Map();
  #history = new Map();

  constructor(topology) {
    this.links = topology.links ?? [];
    this.operators = new Map(topology.operators.map((op) => [op.name, { inputs: [], outputs: [], ...op }]));
    for (const op of this.operators.values()) {
      op.leaves = op.composite ? topology.operators.filter((o) => !o.composite && isWithin(o.name, op.name)).map((o) => o.name) : [op.name];
      op.shortName = op.parent ? op.name.slice(op.parent.length + 1) : op.name;
      op.linksIn = this.#linksWhere((link) => op.leaves.includes(link.to) && !op.leaves.includes(link.from));
      op.linksOut = this.#linksWhere((link) => op.leaves.includes(link.from) && !op.leaves.includes(link.to));
      this.#history.set(op.name, []);
    }
  }

  #linksWhere(test) {
    return [...this.links.keys()].filter((i) => test(this.links[i]));
  }

  update(figures) {
    this.figures = figures;
    const now = { at: figures.status.elapsed_ns / 1e9, flows: figures.flows, operators: new Map(figures.status.operators.map((op) => [op.name, op])) };
    keep(this.#readings, now, rateReadings + 1);
    const before = this.#readings[0];
    const seconds = now.at - before.at;
    // Counts fall back when a run restarts from a checkpoint.
    const rateOf = (count) => (seconds > 0 && !figures.ended ? Math.max(0, count(now) - count(before)) / seconds : 0);
    this.#linkRates = this.links.map((_, i) => rateOf((reading) => reading.flows[i].rows));
    for (const op of this.operators.values()) {
      const live = this.#combine(op.leaves.map((name) => now.operators.get(name)));
      live.rateIn = op.composite ? this.flowOf(op.linksIn).rate : rateOf((reading) => reading.operators.get(op.name).rows_in);
      live.rateOut = op.composite ? this.flowOf(op.linksOut).rate : rateOf((reading) => reading.operators.get(op.name).rows_out);
      live.rowsIn = op.composite ? this.flowOf(op.linksIn).rows : now.operators.get(op.name).rows_in;
      live.rowsOut = op.composite ? this.flowOf(op.linksOut).rows : now.operators.get(op.name).rows_out;
      this.#live.set(op.name, live);
      const { rateIn, rateOut, watermark } = live;
      if (seconds > 0) keep(this.#history.get(op.name), { at: now.at, rateIn, rateOut, watermark }, historyLength);
    }
    // An average across a change of state would go on showing a suspended operator at work.
    const states = figures.status.operators.map((op) => op.state).join();
    if (states !== this.#states) [this.#readings, this.#states] = [[now], states];
  }

  /** Keeps the counts, and forgets what was only true of that moment. */
  goStale() {
    [this.#readings, this.#linkRates] = [[], this.links.map(() => NaN)];
    for (const live of this.#live.values()) Object.assign(live, { state: "unknown", stateName: "Unknown", rateIn: NaN, rateOut: NaN, busy: 0 });
  }

  /** Makes one set of figures out of those of a composite's operators. */
  #combine(statuses) {
    const unfinished = statuses.filter((status) => !status.finished);
    const watermarks = unfinished.filter((status) => status.watermark).map((status) => Date.parse(status.watermark));
    const states = new Set(unfinished.map((status) => status.state));
    const state = worstFirst.find((each) => states.has(each));
    const live = {
      ...Object.fromEntries(summed.map((figure) => [figure, sum(statuses, (status) => status[figure])])),
      states,
      state,
      stateName: states.size > 1 ? `Partly ${stateNames[state].toLowerCase()}` : stateNames[state],
      busy: Math.max(...statuses.map((status) => status.busy)),
      partitions: Math.max(...statuses.map((status) => status.partitions)),
      watermark: watermarks.length > 0 ? Math.min(...watermarks) : null,
    };
    if (state === undefined) return { ...live, state: "finished", stateName: "Finished" };
    if (this.figures.ended) return { ...live, state: "finished", stateName: "Ended" };
    if (state === "started" && statuses.some((status) => status.blocked)) return { ...live, state: "blocked", stateName: "Held up" };
    return live;
  }

  live(name) {
    return this.#live.get(name);
  }

  history(name) {
    return this.#history.get(name);
  }

  /** The figures of some links together. A stream that several of them carry counts once. */
  flowOf(places) {
    const { flows } = this.figures;
    const distinct = [...new Map(places.map((i) => [streamOf(this.links[i]), i])).values()];
    return {
      rows: sum(distinct, (i) => flows[i].rows),
      rate: sum(distinct, (i) => this.#linkRates[i]),
      queued: sum(places, (i) => flows[i].queued_rows),
      pressure: Math.max(0, ...places.map((i) => flows[i].pressure)),
    };
  }
}
