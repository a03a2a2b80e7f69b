# Columns: bidder, bid_count, window_start, window_end
# Counts each bidder's bids in 10 s windows of the wall clock, so only a bidder's total is the same in every run. A
# clock window has no bounds of its own; these come from when its first row arrived.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  counts:
    type: aggregate
    from: bids
    window: {tumble: {clock: 10s}}
    by: [bidder]
    select:
      bid_count: count(*)
      window_start: time_bucket(interval 10 second, min(now()))
  bounded:
    type: map
    from: counts
    set: window_start + interval 10 second as window_end
  out: {type: "${sink}_results", from: bounded, path: "${out}"}
