tests:
  a quote is a bargain below a recent average:
    steps:
      - send: trades
        rows:
          - {ts: 2026-01-05T09:30:04Z, symbol: ACME, price: 41.0, qty: 300}
          - {ts: 2026-01-05T09:30:32Z, symbol: ACME, price: 43.0, qty: 100}
      - send: quotes
        rows:
          - {ts: 2026-01-05T09:30:20Z, symbol: ACME, ask: 40.0, size: 100} # there is no average yet
          - {ts: 2026-01-05T09:31:05Z, symbol: ACME, ask: 41.2, size: 200}
          - {ts: 2026-01-05T09:31:10Z, symbol: ACME, ask: 41.9, size: 200}
          - {ts: 2026-01-05T09:34:00Z, symbol: ACME, ask: 40.0, size: 100} # the average is too old
      - expect: out # more trades may come
        rows: []
      - end: trades
      - end: quotes
      - expect: out
        rows:
          - {ts: 2026-01-05T09:31:05Z, symbol: ACME, ask: 41.2, vwap: 41.5, saving: 60}
