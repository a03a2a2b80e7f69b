# Columns: auction, bidder, price, channel, url, ts, extra, rank
# Ranks each auction's ten highest bids. Ties go to the earliest, and then to the least bidder, channel, url and
# extra.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write, every: 1s}
operators:
  bids: {type: bids, data: "${data}"}
  ranked:
    type: top
    from: bids
    every: ${every}
    by: [auction]
    order_by: price desc
    limit: 10
  out: {type: "${sink}_results", from: ranked, path: "${out}"}
