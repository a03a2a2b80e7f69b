# Columns: seller, average
# For each auction, averages the winning prices of it and its seller's ten before, in order of the winning bid's time
# and then of id. The earliest of equal bids wins. Results come at the end of input. Flink does not run this query.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  auctions: {type: auctions, data: "${data}"}
  bids: {type: bids, data: "${data}"}
  valid:
    type: join
    from: {left: auctions, right: bids}
    keys: {id: auction}
    match: always
    where: right.ts between left.ts and expires
    select: id, seller, price, right.ts
  winners:
    type: top
    from: valid
    by: [id]
    order_by: price desc, ts
    limit: 1
  in_order: {type: sort, from: winners, order_by: "ts, id"}
  averages:
    type: aggregate
    from: in_order
    window: {slide: {count: 11}}
    by: [seller]
    select: avg(price) as average
  out: {type: "${sink}_results", from: averages, path: "${out}"}
