SELECT b.auction, b.price, b.bidder, b.ts, b.extra
FROM bids b
JOIN (
  SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, MAX(price) AS price FROM bids GROUP BY ALL) highest
  ON b.price = highest.price AND b.ts BETWEEN highest.window_start AND highest.window_start + INTERVAL 10 SECOND
