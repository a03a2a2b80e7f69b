# Follows a table of orders, looks up each one's customer, and keeps a table of what each
# country has spent by the minute. To try it, with a database of your own:
#
#   export DATABASE_URL=postgres://USER:PASSWORD@localhost/DATABASE
#   psql "$DATABASE_URL" -f examples/postgres/setup.sql
#   weir run examples/postgres/pipeline.yaml
#   psql "$DATABASE_URL" -c 'TABLE spending'
#
# Kill it and run it again: every order is counted once.
name: spending
operators:
  orders:
    type: postgres_read
    url: ${env:DATABASE_URL}
    table: orders
    cursor: id
    event_time: placed
    max_delay: 10s
  located:
    type: postgres_lookup
    from: orders
    url: ${env:DATABASE_URL}
    table: customers
    key: {id: customer}
  minute:
    type: aggregate
    from: located
    window: {tumble: 1m}
    by: [country]
    select:
      orders: count(*)
      spent: sum(amount)
  spending:
    type: postgres_write
    from: minute
    url: ${env:DATABASE_URL}
    table: spending
    key: [window_start, country]
