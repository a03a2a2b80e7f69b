params: {least: 0}
composites:
  feed:
    inputs: []
    outputs: {out: inverse}
    operators:
      topic:
        type: kafka_read
        brokers: ["${env:WEIR_TEST_UNSET_BROKER}"]
        topics: [numbers]
        schema: "n: int"
        where: n < 100
      inverse: {type: map, from: topic, select: "n, cast(n as decimal(1,0)) as digit"}
  archive:
    inputs: [in]
    operators:
      table: {type: postgres_write, from: in, url: "${env:WEIR_TEST_UNSET_URL}", table: numbers}
      file: {type: write, from: in, path: numbers.csv}
operators:
  numbers: {type: feed}
  kept: {type: filter, from: numbers, where: "n >= ${least}"}
  stored: {type: archive, from: kept}
  problems: {type: write, from: numbers.errors, path: problems.jsonl}
  files: {type: nested}
  shards: {type: sharded, from: files}
