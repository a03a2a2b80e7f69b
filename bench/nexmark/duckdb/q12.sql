-- The windows go by the wall clock, so this gives only what each bidder's counts must add up to.
SELECT bidder, COUNT(*) AS bid_count FROM bids GROUP BY bidder
