# Columns: auction, bidder, price, channel, url, ts, extra, item_name, description, initial_bid, reserve, auction_ts, expires, seller, category, auction_extra
# Adds its auction to each bid in category 10.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  auctions: {type: auctions, data: "${data}"}
  bids: {type: bids, data: "${data}"}
  offered: {type: filter, from: auctions, where: category = 10}
  expanded:
    type: join
    from: {left: bids, right: offered}
    keys: {auction: id}
    match: always
    select: left.*, item_name, description, initial_bid, reserve, right.ts as auction_ts, expires, seller, category,
      right.extra as auction_extra
  out: {type: "${sink}_results", from: expanded, path: "${out}"}
