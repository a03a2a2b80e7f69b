# Bargains: quotes that ask less than the symbol's volume-weighted average price
# in the last minute that had trades. The symbols and prices are made up.
name: bargains
operators:
  trades:
    type: read
    path: ${here}/trades.csv
    event_time: ts
    max_delay: 2s
  quotes:
    type: read
    path: ${here}/quotes.csv
    event_time: ts
    max_delay: 2s

  # A window's result has the window's last instant as its time, so no quote
  # is compared with trades that came after it.
  vwap:
    type: aggregate
    from: trades
    window: {tumble: 1m}
    by: [symbol]
    select:
      vwap: sum(price * qty) / sum(qty)

  # Each quote meets its symbol's latest average, if that is at most two minutes old.
  bargains:
    type: join
    from: {left: quotes, right: vwap}
    keys: [symbol]
    match: {asof: 2m}
    where: left.ask < right.vwap
    select:
      ts: left.ts
      symbol: left.symbol
      ask: left.ask
      vwap: round(right.vwap, 2)
      saving: round((right.vwap - left.ask) * left.size, 2)

  out:
    type: write
    from: bargains
    path: "-"
