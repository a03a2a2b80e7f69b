# Each customer's orders by the minute, from one Kafka topic to another, exactly once.
# With a broker that has the topics orders and totals:
#
#   weir run examples/kafka/pipeline.yaml -p broker=localhost:9092
#   kcat -b localhost:9092 -P -t orders -l examples/kafka/orders.jsonl
#   kcat -b localhost:9092 -C -t totals
#
# The last order closes the first minute. The orders are made up.
name: kafka-totals
params:
  broker: localhost:9092
operators:
  orders:
    type: kafka_read
    brokers: ["${broker}"]
    topics: [orders]
    group: weir-totals
    schema: "customer: string, amount: decimal(10,2), placed: timestamp"
    event_time: placed
    max_delay: 10s
    idle_timeout: 10s # an empty partition must not keep the minutes open

  minutes:
    type: aggregate
    from: orders
    window: {tumble: 1m}
    by: [customer]
    select:
      orders: count(*)
      total: sum(amount)

  totals:
    type: kafka_write
    from: minutes
    brokers: ["${broker}"]
    topic: totals
    key: customer
    columns: [customer, window_start, orders, total]
