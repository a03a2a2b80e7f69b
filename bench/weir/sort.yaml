# Sorts the trades, spilling if they do not fit --memory.
params: {input: trades.csv, out: "-"}
operators:
  trades:
    type: read
    path: ${input}
    schema: {ts: timestamp, symbol: string, account: int, price: float, qty: int, venue: string}
  sorted: {type: sort, from: trades, order_by: "price desc, account"}
  out: {type: write, from: sorted, path: "${out}", format: csv}
