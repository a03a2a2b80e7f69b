# Columns: auction, bidder, price, ts, extra, dt, hm
# Logs all bids into a folder for each date and minute, whatever sink is. Unlike Flink's, the files keep dt and hm.
include: [nexmark.yaml]
params: {data: data, out: out, sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  dated:
    type: map
    from: bids
    select: auction, bidder, price, ts, extra, strftime(ts, '%Y-%m-%d') as dt, strftime(ts, '%H:%M') as hm
  out:
    type: write
    from: dated
    path: ${out}/
    format: csv
    partition_by: [dt, hm]
    roll_after: 1m
