# yaml-language-server: $schema=weir.schema.json
#
# Each shop's sales by the minute. `weir operators` lists what else can stand here.
name: sales
params:
  least: 5.0 # try: weir run pipeline.yaml -p least=20
operators:
  orders:
    type: read
    path: ${here}/orders.csv
    schema: {ts: timestamp, shop: string, price: float, qty: int}
    event_time: ts
    max_delay: 5s # how far out of order a row may come
  large:
    type: filter
    from: orders
    where: price * qty >= ${least}
  minute:
    type: aggregate
    from: large
    window: {tumble: 1m}
    by: [shop]
    select:
      orders: count(*)
      total: sum(price * qty)
  out:
    type: write
    from: minute
    path: "-"
