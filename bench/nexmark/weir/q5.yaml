# Columns: auction, num
# Finds the auctions with the most bids in the last 10 s, every 2 s. All that tie are kept.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  counts:
    type: aggregate
    from: bids
    window: {slide: 10s, every: 2s}
    by: [auction]
    select: count(*) as num
  most:
    type: aggregate
    from: counts
    window: {tumble: 2s}
    select: max(num) as num
  hottest:
    type: join
    from: {left: counts, right: most}
    keys: [num]
    match: {tumble: 2s}
    select: auction, left.num
  out: {type: "${sink}_results", from: hottest, path: "${out}"}
