include: [lib/totals.yaml]
operators:
  orders: {type: read, path: ../orders.csv}
  best: {type: big_totals, from: orders}
  out: {type: discard, from: best}
