operators:
  orders: {type: read, path: orders.csv}
  out: {type: write, from: orders, path: copy.csv}
