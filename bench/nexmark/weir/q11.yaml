# Columns: bidder, bid_count, window_start, window_end
# Counts the bids in each bidder's sessions. A gap of exactly 10 s ends a session.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  sessions:
    type: aggregate
    from: bids
    window: {session: 10s}
    by: [bidder]
    select: count(*) as bid_count
  shaped: {type: map, from: sessions, select: [bidder, bid_count, window_start, window_end]}
  out: {type: "${sink}_results", from: shaped, path: "${out}"}
