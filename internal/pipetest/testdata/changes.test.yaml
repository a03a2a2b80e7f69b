sources:
  db.orders: {key: [id]}
  db.lines: {schema: "order_id: int, amount: int"}
  stock: {key: [item]}
tests:
  a transaction spans tables:
    steps:
      - send: db
        rows:
          - {_table: orders, id: 1, customer: ada}
          - {_table: lines, order_id: 1, amount: 5}
          - {_table: lines, order_id: 1, amount: 5}
      - expect: dashboard
        rows: [{customer: ada, total: 10}]
      - send: db.orders
        rows: [{_change: update, id: 1, customer: bo}]
      - advance: 1m
      - send: db.lines
        rows: [{_change: delete, order_id: 1, amount: 5}]
      - expect: dashboard
        rows:
          - {_change: delete, customer: ada, total: 10}
          - {_change: insert, customer: bo, total: 5}
      - expect_table: totals
        rows: [{customer: bo, total: 5}]
      - expect_table: db.lines
        columns: [amount]
        rows: [{amount: 5}]
      - end: db
  a delete needs only the key:
    steps:
      - send: stock
        rows: [{item: nut, n: 1}, {item: bolt, n: 2}, {item: bolt, n: 9}]
      - expect: alerts
        rows: [{item: nut, n: 1}]
      - send: stock
        rows: [{_change: delete, item: nut}]
      - expect_table: alerts
        rows: []
  changes to other columns cancel:
    steps:
      - send: prices
        rows: [{item: nut, price: 1}]
      - expect_table: prices
        rows: [{item: nut, price: 1}]
      - send: prices
        rows: [{item: nut, price: 2}]
      - expect: prices
        columns: [item]
        rows: []
  a delete of nothing fails:
    steps:
      - send: db.lines
        rows: [{_change: delete, order_id: 1, amount: 5}]
      - fails: does not have
