sources:
  orders:
    schema: "id: int, placed: timestamp, customer: int, amount: decimal(10,2)"
replace:
  located:
    type: map
    select: "*, case when customer = 2 then 'PT' else 'NZ' end as country"
tests:
  spending is summed by country and minute:
    steps:
      - send: orders
        rows:
          - {id: 1, placed: 2026-01-05T09:30:05Z, customer: 1, amount: 12.50}
          - {id: 2, placed: 2026-01-05T09:30:20Z, customer: 2, amount: 8.00}
          - {id: 3, placed: 2026-01-05T09:30:40Z, customer: 3, amount: 30.25}
          - {id: 4, placed: 2026-01-05T09:31:30Z, customer: 2, amount: 5.00}
      - expect: spending
        columns: [window_start, country, orders, spent]
        rows:
          - {window_start: 2026-01-05T09:30:00Z, country: NZ, orders: 2, spent: 42.75}
          - {window_start: 2026-01-05T09:30:00Z, country: PT, orders: 1, spent: 8.00}
