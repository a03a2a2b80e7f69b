# Tells a webhook of large orders. They are posted to the pipeline, or fetched from a
# partner whose server answers ?after=ID with {"orders": [...]}. With two servers of yours:
#
#   weir run examples/http/pipeline.yaml -p partner=URL -p webhook=URL
#   curl localhost:8080 -H 'Idempotency-Key: first' -d '{"id": "shop-1", "amount": 2500}'
name: http
params:
  listen: "8080"
  partner: http://localhost:8081/orders
  webhook: http://localhost:8082/large-orders
operators:
  posted:
    type: http_read
    listen: ${listen}
    schema: "id: string, amount: float"
  fetched:
    type: http_poll
    url: ${partner}
    every: 5s
    records: orders
    cursor: {field: id, parameter: after}
    schema: "id: string, amount: float"
  large:
    type: filter
    from: [posted, fetched]
    where: amount >= 1000
  notify:
    type: http_write
    from: large
    url: ${webhook}
    idempotency_key: id
