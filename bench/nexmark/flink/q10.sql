CREATE TABLE logs (auction BIGINT, bidder BIGINT, price BIGINT, ts TIMESTAMP(3), extra STRING, dt STRING, hm STRING)
PARTITIONED BY (dt, hm)
WITH ('connector' = 'filesystem', 'path' = '@OUT@', 'format' = 'csv', 'sink.rolling-policy.rollover-interval' = '1 min');
INSERT INTO logs
SELECT auction, bidder, price, ts, extra, DATE_FORMAT(ts, 'yyyy-MM-dd'), DATE_FORMAT(ts, 'HH:mm') FROM bids;
