params:
  input: orders.csv
  rate: 1000000000
operators:
  orders:
    type: read
    path: ${input}
    schema: {id: int, at: timestamp, user: string, amount: int}
    event_time: '"at"'
    max_delay: 2s
  paced: {type: throttle, from: orders, rate: "${rate}"}

  tumbling:
    type: aggregate
    from: paced
    window: {tumble: 10s}
    by: [user]
    select: &totals
      n: count(*)
      total: sum(amount)
      newest: max(id)
  hopping: {type: aggregate, from: paced, window: {slide: 1m, every: 20s}, by: [user], select: *totals}
  sessions: {type: aggregate, from: paced, window: {session: 3s}, by: [user], select: *totals}
  firsts: {type: dedupe, from: paced, by: [user, amount], within: 5m}
  large: {type: filter, from: paced, where: amount > 900}
  pairs: {type: join, from: {left: large, right: paced}, keys: [user], kind: left, match: {within: [1ms, 3s]}, select: 'left.id as a, right.id as b'}
  best: {type: top, from: paced, window: {tumble: 2m}, by: [user], order_by: amount desc, limit: 2}
  sorted: {type: sort, from: large, order_by: 'amount, id'}

  to_rows: {type: write, from: paced, path: out/rows.csv}
  to_tumbling: {type: write, from: tumbling, path: out/tumbling.jsonl}
  to_hopping: {type: write, from: hopping, path: out/hopping.csv}
  to_sessions: {type: write, from: sessions, path: out/sessions.jsonl}
  to_rolling: {type: write, from: paced, path: out/rolling/, roll_size: 300kB}
  to_firsts: {type: write, from: firsts, path: out/firsts.csv}
  to_pairs: {type: write, from: pairs, path: out/pairs.csv}
  to_best: {type: write, from: best, path: out/best.csv}
  to_sorted: {type: write, from: sorted, path: out/sorted.csv}
