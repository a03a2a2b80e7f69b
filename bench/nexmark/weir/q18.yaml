# Columns: auction, bidder, price, channel, url, ts, extra
# Keeps each bidder's latest bid for each auction. Ties go to the least price, and then channel, url and extra.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write, every: 1s}
operators:
  bids: {type: bids, data: "${data}"}
  ranked:
    type: top
    from: bids
    every: ${every}
    by: [bidder, auction]
    order_by: ts desc
    limit: 1
  latest: {type: map, from: ranked, drop: [rank]}
  out: {type: "${sink}_results", from: latest, path: "${out}"}
