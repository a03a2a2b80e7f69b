-- Flink's CSV format cannot skip a header line, so the file must have none.
CREATE TABLE trades (
  ts TIMESTAMP(3), symbol STRING, account BIGINT, price DOUBLE, qty INT, venue STRING,
  WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH ('connector' = 'filesystem', 'path' = '@INPUT@', 'format' = 'csv');
