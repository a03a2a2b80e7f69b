-- The filesystem connector does not give source.table, so the tables are told apart by their columns. The log is read once.
CREATE TABLE log (id BIGINT, name STRING, country STRING, customer BIGINT, cents BIGINT, status STRING)
  WITH ('connector' = 'filesystem', 'path' = '@INPUT@/log.jsonl', 'format' = 'debezium-json');
CREATE VIEW customers AS SELECT id, name, country FROM log WHERE country IS NOT NULL;
CREATE VIEW orders AS SELECT id, customer, cents, status FROM log WHERE status IS NOT NULL;
-- A file that is split among readers would lose the order of its changes.
SET 'parallelism.default' = '1';
