# Tests of pipeline.yaml. Run them with: weir test .
tests:
  sums a minute once it is over, without the small orders:
    steps:
      - send: orders
        rows:
          - {ts: 2026-01-05T09:30:01Z, shop: north, price: 4.5, qty: 2}
          - {ts: 2026-01-05T09:30:20Z, shop: north, price: 1.0, qty: 1}
          - {ts: 2026-01-05T09:30:40Z, shop: north, price: 8.0, qty: 3}
      - expect: out
        rows: []
      - send: orders
        rows:
          - {ts: 2026-01-05T09:31:10Z, shop: south, price: 6.0, qty: 1}
      - expect: out
        columns: [shop, orders, total]
        rows:
          - {shop: north, orders: 2, total: 33.0}
