tests:
  large orders from either source reach the webhook:
    steps:
      - send: posted
        rows:
          - {id: shop-1, amount: 2500}
          - {id: shop-2, amount: 999.99}
      - send: fetched
        rows:
          - {id: partner-1, amount: 1000}
      - expect: notify
        rows:
          - {id: shop-1, amount: 2500}
          - {id: partner-1, amount: 1000}

  an amount that is no number is rejected:
    steps:
      - send: posted
        rows:
          - {id: shop-3, amount: plenty}
      - expect: posted.errors
        columns: [reason]
        rows: [{reason: decode}]
