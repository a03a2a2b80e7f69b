SELECT auction, bidder, price * 0.908 AS price, ts, extra FROM bids
