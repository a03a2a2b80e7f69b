clock: 2026-01-05T09:30:00Z
tests:
  a quantity that is no number is rejected inside the composite:
    sources: {quote_feed: {}} # silent
    steps:
      - send: feed
        rows: [{n: 9973}]
      - expect: clean.errors
        columns: [operator, reason]
        rows: [{operator: clean/parse, reason: error}]

  a quote below the latest average is a bargain:
    replace:
      trades: {type: map, select: "now() as ts, 'ALDER' as symbol, 100.0 + n as price, '50' as qty"}
      quotes: {type: map, select: "n as quote, 'ALDER' as symbol, 100.0 + n as ask"}
    steps:
      - send: feed
        rows: [{n: 1}, {n: 3}]
      - advance: 2s
      - send: quote_feed
        rows: [{n: 1}, {n: 2}]
      - end: feed
      - end: quote_feed
      - expect: out
        rows:
          - {quote: 1, symbol: ALDER, ask: 101, vwap: 102, saving: 1}
