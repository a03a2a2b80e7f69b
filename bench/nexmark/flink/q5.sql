-- The planner computes counts once for both uses.
WITH counts AS (
  SELECT window_start, window_end, auction, COUNT(*) AS num
  FROM TABLE(HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, auction)
SELECT c.auction, c.num
FROM counts c
JOIN (SELECT window_start, window_end, MAX(num) AS num FROM counts GROUP BY window_start, window_end) most
  ON c.window_start = most.window_start AND c.window_end = most.window_end AND c.num = most.num;
