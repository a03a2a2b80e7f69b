-- RocksDB gets as much managed memory as Weir's whole process has. The JVM's heap comes on top.
SET 'state.backend.type' = 'rocksdb';
SET 'taskmanager.memory.managed.size' = '@MEMORY@';
SET 'state.backend.rocksdb.use-bloom-filter' = 'true';
CREATE TABLE input (k STRING, v BIGINT, arrival AS PROCTIME()) WITH ('connector' = 'filesystem', 'path' = '@INPUT@/uniform.csv', 'format' = 'csv');
CREATE TABLE lookup (k STRING, v BIGINT) WITH ('connector' = 'filesystem', 'path' = '@INPUT@/table.csv', 'format' = 'csv');
SET 'state.backend.rocksdb.memory.partitioned-index-filters' = 'true';
