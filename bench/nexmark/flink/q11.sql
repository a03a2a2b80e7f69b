-- Flink joins sessions that touch, so its gap is a millisecond less than Weir's.
SET 'table.exec.mini-batch.enabled' = 'false';
SELECT bidder, COUNT(*) AS bid_count, SESSION_START(ts, INTERVAL '9.999' SECOND) AS window_start,
  SESSION_END(ts, INTERVAL '9.999' SECOND) + INTERVAL '0.001' SECOND AS window_end
FROM bids
GROUP BY bidder, SESSION(ts, INTERVAL '9.999' SECOND);
