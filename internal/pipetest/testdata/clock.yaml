operators:
  ticks: {type: tick, every: 1h}
  in: {type: input, schema: "n: int"}
  slow: {type: throttle, from: in, rate: 1}
  stamped: {type: map, from: in, select: "n, now() as seen"}
  minutes:
    type: aggregate
    from: in
    window: {tumble: {clock: 1m}}
    select: {total: sum(n)}
  timed: {type: input, schema: "t: timestamp", event_time: t, max_delay: 0s}
