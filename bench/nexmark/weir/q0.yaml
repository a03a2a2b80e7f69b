# Columns: auction, bidder, price, ts, extra
# Passes bids through.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  passed:
    type: map
    from: bids
    select: auction, bidder, price, ts, extra
  out: {type: "${sink}_results", from: passed, path: "${out}"}
