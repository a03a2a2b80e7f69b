params: {threshold: 1000}
operators:
  ticks: {type: read, path: ticks.jsonl, event_time: ts}
