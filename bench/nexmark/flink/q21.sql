-- The filter is a plain search, so that the regular expression runs once a bid.
SELECT auction, bidder, price, channel,
  CASE LOWER(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
    ELSE REGEXP_EXTRACT(url, '(&|^)channel_id=([^&]*)', 2) END AS channel_id
FROM bids
WHERE POSITION('channel_id=' IN url) > 0 OR LOWER(channel) IN ('apple', 'google', 'facebook', 'baidu');
