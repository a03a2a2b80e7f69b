tests:
  an empty partition keeps a minute open only until it is idle:
    sources:
      orders: {splits: [busy, empty]}
    steps:
      - advance: 5s
      - send: orders
        split: busy
        rows:
          - {customer: ada, amount: 12.50, placed: 2026-01-05T09:30:05Z}
          - {customer: ada, amount: 0.10, placed: 2026-01-05T09:30:40Z}
          - {customer: bo, amount: 5.00, placed: 2026-01-05T09:31:10Z}
      - advance: 4s
      - expect: totals
        rows: []
      - advance: 1s
      - expect: totals
        columns: [customer, window_start, orders, total]
        rows:
          - {customer: ada, window_start: 2026-01-05T09:30:00Z, orders: 2, total: 12.60}
