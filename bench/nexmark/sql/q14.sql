SELECT auction, bidder, price,
  CASE WHEN hour(ts) BETWEEN 8 AND 18 THEN 'dayTime' WHEN hour(ts) <= 6 OR hour(ts) >= 20 THEN 'nightTime' ELSE 'otherTime' END AS bid_time_type,
  ts, extra, length(extra) - length(replace(extra, 'c', '')) AS c_counts
FROM (SELECT * REPLACE (price * 0.908 AS price) FROM bids)
WHERE price > 1000000 AND price < 50000000
