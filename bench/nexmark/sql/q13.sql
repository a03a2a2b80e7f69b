SELECT auction, bidder, price, ts, value FROM bids JOIN side ON auction % 10000 = key
