# Columns: auction, bidder, price, ts, value
# Adds to each bid a value from a file.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  side: {type: read, path: "${data}/side.csv", header: false, schema: {key: int, value: string}}
  keyed: {type: map, from: bids, set: auction % 10000 as key}
  enriched:
    type: join
    from: {left: keyed, right: side}
    keys: [key]
    match: table
    select: auction, bidder, price, ts, value
  out: {type: "${sink}_results", from: enriched, path: "${out}"}
