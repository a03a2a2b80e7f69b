# Columns: id, name, window_start
# Finds the people who registered and opened an auction in the same 10 s window.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  people: {type: people, data: "${data}"}
  auctions: {type: auctions, data: "${data}"}
  newcomers: {type: aggregate, from: people, window: {tumble: 10s}, by: [id, name]}
  sellers: {type: aggregate, from: auctions, window: {tumble: 10s}, by: [seller]}
  both:
    type: join
    from: {left: newcomers, right: sellers}
    keys: {id: seller}
    match: {tumble: 10s}
    select: id, name, left.window_start
  out: {type: "${sink}_results", from: both, path: "${out}"}
