# An endless pipeline to watch in the console. Its trades and quotes are made up.
#   weir run examples/console/pipeline.yaml --listen 127.0.0.1:8080
name: market
composites:
  cleaning:
    doc: Reads each trade's quantity, and sets the small trades apart.
    params:
      least: 20
    outputs:
      out: sizeable
      small: sizeable.else
    operators:
      # Now and then a quantity is no number, and its row is rejected.
      parse:
        type: map
        from: in
        select: ts, symbol, price, cast(qty as int) as qty
      sizeable:
        type: filter
        from: parse
        where: qty >= ${least}
operators:
  feed:
    type: generate
    rate: 12000
    event_time: now()
    max_delay: 1s
  trades:
    type: map
    from: feed
    select:
      ts: now()
      symbol: "['ALDER', 'BIRCH', 'CEDAR', 'HAZEL', 'LARCH'][1 + hash(n) % 5]"
      price: round(100 + 2 * sin(epoch(now()) / 5) + hash(n, 1) % 100 / 100, 2)
      qty: case when n % 9973 = 0 then 'n/a' else cast(1 + hash(n, 2) % 200 as string) end
  clean:
    type: cleaning
    from: trades
  odd_lots:
    type: discard
    from: clean.small
  vwap:
    type: aggregate
    from: clean
    window: {tumble: 1s}
    by: [symbol]
    select:
      vwap: sum(price * qty) / sum(qty)

  quote_feed:
    type: generate
    rate: 150
    event_time: now()
    max_delay: 1s
  quotes:
    type: map
    from: quote_feed
    select:
      quote: n
      symbol: "['ALDER', 'BIRCH', 'CEDAR', 'HAZEL', 'LARCH'][1 + hash(n) % 5]"
      ask: round(100.2 + 2 * sin(epoch(now()) / 5) + sin(n / 23) + hash(n, 1) % 60 / 100, 2)

  # Each quote meets its symbol's latest average price.
  bargains:
    type: join
    from: {left: quotes, right: vwap}
    keys: [symbol]
    match: {asof: 1m}
    where: left.ask < right.vwap
    select:
      quote: left.quote
      symbol: left.symbol
      ask: left.ask
      vwap: round(right.vwap, 2)
      saving: round(right.vwap - left.ask, 2)
  out:
    type: discard
    from: bargains
