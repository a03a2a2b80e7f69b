# Columns: auction, price
# Selects the bids of a few auctions.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  chosen: {type: filter, from: bids, where: auction % 123 = 0}
  prices: {type: map, from: chosen, select: [auction, price]}
  out: {type: "${sink}_results", from: prices, path: "${out}"}
