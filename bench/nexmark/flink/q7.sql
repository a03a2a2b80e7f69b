SELECT b.auction, b.price, b.bidder, b.ts, b.extra
FROM (SELECT auction, price, bidder, CAST(ts AS TIMESTAMP(3)) AS ts, extra FROM bids) b
JOIN (
  SELECT window_start, window_end, MAX(price) AS price
  FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end) highest
  ON b.price = highest.price AND b.ts BETWEEN highest.window_start AND highest.window_end;
