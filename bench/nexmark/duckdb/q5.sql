SELECT auction, num
FROM (
  SELECT time_bucket(INTERVAL 2 SECOND, ts) - to_seconds(2 * k) AS window_start, auction, COUNT(*) AS num
  FROM bids, range(5) AS hops(k) GROUP BY ALL)
QUALIFY num = MAX(num) OVER (PARTITION BY window_start)
