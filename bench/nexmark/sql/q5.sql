SELECT auction, count(*) AS num
FROM hop(bids, ts, INTERVAL 2 SECOND, INTERVAL 10 SECOND)
GROUP BY window_start, auction
QUALIFY num = max(num) OVER (PARTITION BY window_start)
