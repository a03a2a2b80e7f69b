operators:
  db: {type: database, tables: [orders, lines], schema: {orders: "id: int, customer: string"}}
  totals:
    type: sql
    from: [db.orders, db.lines]
    query: select customer, sum(amount) as total from db.orders as orders join db.lines as lines on lines.order_id = orders.id group by customer
  dashboard: {type: write, from: totals, path: totals.jsonl}

  stock: {type: kafka_read, brokers: [kafka:9092], topics: [stock], schema: "item: string, n: int", changes: debezium, max_delay: 1s}
  low: {type: filter, from: stock, where: n < 5}
  alerts: {type: discard, from: low}

  prices: {type: read, path: prices.csv, changes: {upsert: [item]}}
  priced: {type: discard, from: prices}
