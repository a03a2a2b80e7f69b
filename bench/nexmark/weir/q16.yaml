# Columns: channel, day, minute, total_bids, rank1_bids, rank2_bids, rank3_bids, total_bidders, rank1_bidders, rank2_bidders, rank3_bidders, total_auctions, rank1_auctions, rank2_auctions, rank3_auctions
# Counts bids, bidders and auctions for each channel and day, in all and by price band.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write, every: 1s}
operators:
  bids: {type: bids, data: "${data}"}
  report:
    type: aggregate
    from: bids
    every: ${every}
    by: channel, strftime(ts, '%Y-%m-%d') as day
    select:
      minute: max(strftime(ts, '%H:%M'))
      total_bids: count(*)
      rank1_bids: count(*) filter (where price < 10000)
      rank2_bids: count(*) filter (where price >= 10000 and price < 1000000)
      rank3_bids: count(*) filter (where price >= 1000000)
      total_bidders: count(distinct bidder)
      rank1_bidders: count(distinct bidder) filter (where price < 10000)
      rank2_bidders: count(distinct bidder) filter (where price >= 10000 and price < 1000000)
      rank3_bidders: count(distinct bidder) filter (where price >= 1000000)
      total_auctions: count(distinct auction)
      rank1_auctions: count(distinct auction) filter (where price < 10000)
      rank2_auctions: count(distinct auction) filter (where price >= 10000 and price < 1000000)
      rank3_auctions: count(distinct auction) filter (where price >= 1000000)
  out: {type: "${sink}_results", from: report, path: "${out}"}
