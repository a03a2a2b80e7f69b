-- The filesystem connector has no lookup join, and a regular join would keep every bid.
SET 'pipeline.global-job-parameters' = 'side:@INPUT@/side.csv';
CREATE TEMPORARY FUNCTION side_value AS 'Functions$SideValue';
SELECT auction, bidder, price, ts, side_value(MOD(auction, 10000)) AS `value` FROM bids;
