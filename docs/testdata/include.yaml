operators:
  best: {type: big_totals, from: orders, over: 100.0}
