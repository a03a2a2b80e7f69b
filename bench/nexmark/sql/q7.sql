SELECT auction, price, bidder, ts, extra
FROM (SELECT window_start, window_end, max(price) AS price FROM tumble(bids, ts, INTERVAL 10 SECOND) GROUP BY ALL)
JOIN bids USING (price)
WHERE ts BETWEEN window_start AND window_end
