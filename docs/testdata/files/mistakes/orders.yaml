operators:
  orders: {type: read, path: ../orders.csv}
  big:
    type: filter
    from: orders
    where: prcie * qty >= 100
  out: {type: discard, from: big}
