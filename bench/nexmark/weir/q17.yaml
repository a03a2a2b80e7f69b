# Columns: auction, day, total_bids, rank1_bids, rank2_bids, rank3_bids, min_price, max_price, avg_price, sum_price
# Sums up the bids of each auction and day. The average is a whole number, as Flink's is.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write, every: 1s}
operators:
  bids: {type: bids, data: "${data}"}
  report:
    type: aggregate
    from: bids
    every: ${every}
    by: auction, strftime(ts, '%Y-%m-%d') as day
    select:
      total_bids: count(*)
      rank1_bids: count(*) filter (where price < 10000)
      rank2_bids: count(*) filter (where price >= 10000 and price < 1000000)
      rank3_bids: count(*) filter (where price >= 1000000)
      min_price: min(price)
      max_price: max(price)
      avg_price: sum(price) // count(*)
      sum_price: sum(price)
  out: {type: "${sink}_results", from: report, path: "${out}"}
