SELECT auction, bidder, price * 0.908 AS price,
  CASE WHEN HOUR(ts) BETWEEN 8 AND 18 THEN 'dayTime'
       WHEN HOUR(ts) <= 6 OR HOUR(ts) >= 20 THEN 'nightTime'
       ELSE 'otherTime' END AS bid_time_type,
  ts, extra, len(string_split(extra, 'c')) - 1 AS c_counts
FROM bids
WHERE bids.price * 0.908 > 1000000 AND bids.price * 0.908 < 50000000
