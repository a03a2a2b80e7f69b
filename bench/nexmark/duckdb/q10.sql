SELECT auction, bidder, price, ts, extra, strftime(ts, '%Y-%m-%d') AS dt, strftime(ts, '%H:%M') AS hm FROM bids
