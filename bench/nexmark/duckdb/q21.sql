SELECT auction, bidder, price, channel,
  coalesce((list_position(['apple', 'google', 'facebook', 'baidu'], lower(channel)) - 1)::VARCHAR,
    regexp_extract(url, '[?&]channel_id=([^&]*)', 1)) AS channel_id
FROM bids WHERE channel_id <> ''
