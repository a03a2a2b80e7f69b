-- Bids exactly 10 s apart are in different sessions.
WITH marked AS (
  SELECT bidder, ts, coalesce(ts >= lag(ts) OVER (PARTITION BY bidder ORDER BY ts) + INTERVAL 10 SECOND, true)::INT AS opens
  FROM bids),
numbered AS (SELECT bidder, ts, SUM(opens) OVER (PARTITION BY bidder ORDER BY ts) AS session FROM marked)
SELECT bidder, COUNT(*) AS bid_count, MIN(ts) AS window_start, MAX(ts) + INTERVAL 10 SECOND AS window_end
FROM numbered GROUP BY bidder, session
