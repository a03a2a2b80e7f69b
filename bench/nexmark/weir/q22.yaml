# Columns: auction, bidder, price, channel, dir1, dir2, dir3
# Takes the three directories out of each bid's URL.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  split:
    type: map
    from: bids
    select:
      - auction
      - bidder
      - price
      - channel
      - split_part(url, '/', 4) as dir1
      - split_part(url, '/', 5) as dir2
      - split_part(url, '/', 6) as dir3
  out: {type: "${sink}_results", from: split, path: "${out}"}
