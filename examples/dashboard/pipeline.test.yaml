sources:
  shop.customers: {schema: "id: int, name: string, country: string", key: [id]}
  shop.orders: {schema: "id: int, customer: int, amount: decimal(10,2), status: string", key: [id]}
tests:
  the dashboard follows updates and deletes:
    steps:
      - send: shop
        rows:
          - {_table: customers, id: 1, name: Acme, country: NZ}
          - {_table: customers, id: 2, name: Bolt, country: PT}
          - {_table: orders, id: 1, customer: 1, amount: 12.50, status: paid}
          - {_table: orders, id: 2, customer: 2, amount: 8.00, status: paid}
      - expect_table: revenue
        rows:
          - {country: NZ, orders: 1, revenue: 12.50}
          - {country: PT, orders: 1, revenue: 8.00}
      - send: shop.customers
        rows: [{_change: update, id: 1, name: Acme, country: PT}]
      - expect_table: revenue
        rows: [{country: PT, orders: 2, revenue: 20.50}]
      - send: shop.orders
        rows: [{_change: delete, id: 1}]
      - expect_table: best_customers
        rows: [{id: 2, name: Bolt, spent: 8.00}]
