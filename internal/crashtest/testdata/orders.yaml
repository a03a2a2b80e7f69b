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

  to_rows: {type: write, from: paced, path: out/rows.csv}
  to_tumbling: {type: write, from: tumbling, path: out/tumbling.jsonl}
  to_hopping: {type: write, from: hopping, path: out/hopping.csv}
  to_sessions: {type: write, from: sessions, path: out/sessions.jsonl}
  to_rolling: {type: write, from: paced, path: out/rolling/, roll_size: 300kB}
