# Columns: category, average
# Averages the auctions' highest bids by category, in whole numbers. Weir has no retractions, so each new highest bid
# counts by how much it raised the one before.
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
    select: id, category, price
  highest:
    type: aggregate
    from: valid
    every: ${every}
    by: [id, category]
    select: max(price) as price
  raises:
    type: map
    from: highest
    by: [id, category]
    select:
      category: category
      raise: price - coalesce(lag(price), 0)
      opens: lag(price) is null
  averages:
    type: aggregate
    from: raises
    every: ${every}
    by: [category]
    select: sum(raise) // count_if(opens) as average
  out: {type: "${sink}_results", from: averages, path: "${out}"}
