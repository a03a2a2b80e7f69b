# Columns: name, city, state, id
# Finds who sells in category 10 in three states.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  people: {type: people, data: "${data}"}
  auctions: {type: auctions, data: "${data}"}
  offered: {type: filter, from: auctions, where: category = 10}
  local:
    type: filter
    from: people
    where: state in ('OR', 'ID', 'CA')
  sellers:
    type: join
    from: {left: offered, right: local}
    keys: {seller: id}
    match: always
    select: name, city, state, left.id
  out: {type: "${sink}_results", from: sellers, path: "${out}"}
