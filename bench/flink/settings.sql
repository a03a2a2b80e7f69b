-- Every job starts from these. Parallelism is the number of cores, and nothing is checkpointed.
SET 'pipeline.object-reuse' = 'true';
SET 'state.backend.type' = 'hashmap';
SET 'table.local-time-zone' = 'UTC';
SET 'table.optimizer.agg-phase-strategy' = 'TWO_PHASE';
SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '1 s';
SET 'table.exec.mini-batch.size' = '50000';
-- The buffers of window aggregation live in managed memory.
SET 'taskmanager.memory.managed.size' = '512m';
