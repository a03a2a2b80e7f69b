clock: 2026-03-01T12:00:00Z
tests:
  ticks come on the hour:
    steps:
      - advance: 59m
      - {expect: ticks, rows: []}
      - advance: 61m
      - expect: ticks
        ordered: true
        rows: [{n: 0, time: 2026-03-01T13:00:00Z}, {n: 1, time: 2026-03-01T14:00:00Z}]
  a day passes:
    steps:
      - advance: 24h
      - {send: in, rows: [{n: 1}]}
      - {expect: stamped, rows: [{n: 1, seen: 2026-03-02T12:00:00Z}]}
  a throttle holds rows, and sending does not move the clock:
    steps:
      - {send: in, rows: [{n: 1}, {n: 2}]}
      - {send: in, rows: [{n: 3}]}
      - {expect: slow, rows: [{n: 1}]}
      - advance: 1s
      - {expect: slow, rows: [{n: 2}]}
  a clock window closes:
    steps:
      - {send: in, rows: [{n: 1}, {n: 2}]}
      - advance: 59s
      - {expect: minutes, rows: []}
      - advance: 1s
      - {expect: minutes, columns: [total], rows: [{total: 3}]}
  max_ahead goes by the test's clock:
    steps:
      - {send: timed, rows: [{t: 2026-03-03T00:00:00Z}]}
      - {expect: timed.errors, columns: [reason], rows: [{reason: error}]}
