SELECT bidder, count(*) AS bid_count, window_start, window_end FROM session(bids, ts, INTERVAL 10 SECOND, bidder) GROUP BY ALL
