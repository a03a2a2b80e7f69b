# Volume and volume-weighted average price of large trades, by symbol and minute.
# The symbols and prices in trades.csv are made up.
name: vwap
params:
  input: ${here}/trades.csv
operators:
  trades:
    type: read
    path: ${input}
    event_time: ts
    max_delay: 2s
  large:
    type: filter
    from: trades
    where: price * qty > 1000
  minute:
    type: aggregate
    from: large
    window: {tumble: 1m}
    by: [symbol]
    select:
      volume: sum(qty)
      vwap: round(sum(price * qty) / sum(qty), 4)
  out:
    type: write
    from: minute
    path: "-"
