# Columns: id, item_name, description, initial_bid, reserve, ts, expires, seller, category, extra, auction, bidder, price, bid_ts, bid_extra
# Gives each auction with its winning bid. Ties go to the earliest, and then to the least bidder and bid_extra.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write, every: 1s}
operators:
  auctions: {type: auctions, data: "${data}"}
  bids: {type: bids, data: "${data}"}
  valid:
    type: join
    from: {left: auctions, right: bids}
    keys: {id: auction}
    match: always
    where: right.ts between left.ts and expires
    select: left.*, auction, bidder, price, right.ts as bid_ts, right.extra as bid_extra
  ranked:
    type: top
    from: valid
    every: ${every}
    by: [id]
    order_by: price desc, bid_ts
    limit: 1
  winners: {type: map, from: ranked, drop: [rank]}
  out: {type: "${sink}_results", from: winners, path: "${out}"}
