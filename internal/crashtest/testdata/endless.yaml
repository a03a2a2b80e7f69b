operators:
  numbers: {type: generate, rate: 20000}
  out: {type: write, from: numbers, path: out/numbers.jsonl}
