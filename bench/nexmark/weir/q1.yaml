# Columns: auction, bidder, price, ts, extra
# Converts prices to euros, as decimals.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  converted:
    type: map
    from: bids
    select: auction, bidder, price * 0.908::decimal(4,3) as price, ts, extra
  out: {type: "${sink}_results", from: converted, path: "${out}"}
