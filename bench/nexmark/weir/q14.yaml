# Columns: auction, bidder, price, bid_time_type, ts, extra, c_counts
# Converts, filters and labels bids. Built-in functions count the letter c, where the original calls a user's.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  converted:
    type: map
    from: bids
    set: price * 0.908::decimal(4,3) as price
  large: {type: filter, from: converted, where: price > 1000000 and price < 50000000}
  labelled:
    type: map
    from: large
    select:
      - auction
      - bidder
      - price
      - case when hour(ts) between 8 and 18 then 'dayTime'
             when hour(ts) <= 6 or hour(ts) >= 20 then 'nightTime'
             else 'otherTime' end as bid_time_type
      - ts
      - extra
      - length(extra) - length(replace(extra, 'c', '')) as c_counts
  out: {type: "${sink}_results", from: labelled, path: "${out}"}
