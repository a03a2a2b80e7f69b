tests:
  a minute closes two seconds after its end:
    steps:
      - send: trades
        rows:
          - {ts: 2026-01-05T09:30:03Z, symbol: ACME, price: 41.0, qty: 100}
          - {ts: 2026-01-05T09:30:10Z, symbol: ACME, price: 99.0, qty: 5} # too small
          - {ts: 2026-01-05T09:31:01Z, symbol: BOLT, price: 17.5, qty: 100}
          - {ts: 2026-01-05T09:30:59Z, symbol: ACME, price: 42.0, qty: 300}
      - expect: out
        rows: []
      - send: trades
        rows:
          - {ts: 2026-01-05T09:31:02Z, symbol: BOLT, price: 17.5, qty: 100}
      - expect: out
        columns: [window_start, symbol, volume, vwap]
        rows:
          - {window_start: 2026-01-05T09:30:00Z, symbol: ACME, volume: 400, vwap: 41.75}

  a trade that is further behind is late:
    steps:
      - send: trades
        rows:
          - {ts: 2026-01-05T09:31:00Z, symbol: ACME, price: 41.0, qty: 100}
          - {ts: 2026-01-05T09:30:57Z, symbol: BOLT, price: 17.5, qty: 100}
      - expect: trades.late
        columns: [symbol]
        rows: [{symbol: BOLT}]
