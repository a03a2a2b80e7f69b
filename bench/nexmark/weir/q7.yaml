# Columns: auction, price, bidder, ts, extra
# Finds the bids at each 10 s window's highest price, from its start to its end, both included.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  highest:
    type: aggregate
    from: bids
    window: {tumble: 10s}
    select: max(price) as price
  best:
    type: join
    from: {left: highest, right: bids}
    keys: [price]
    match: {within: [-10s, 1ms]}
    where: ts between window_start and window_end
    select: auction, right.price, bidder, ts, extra
  out: {type: "${sink}_results", from: best, path: "${out}"}
