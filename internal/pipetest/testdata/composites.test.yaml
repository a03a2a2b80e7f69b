env: {WEIR_TEST_UNSET_BROKER: "127.0.0.1:1"}
tests:
  sources and sinks inside are replaced:
    params: {least: 2}
    steps:
      - {send: numbers/topic, rows: [{n: 1}, {n: 2}, {n: 100}]}
      - {expect: numbers/topic, rows: [{n: 1}, {n: 2}]}
      - {expect: numbers, rows: [{n: 1, digit: 1}, {n: 2, digit: 2}]}
      - {expect: stored, rows: [{n: 2, digit: 2}]}
      - {expect: stored/table, rows: [{n: 2, digit: 2}]}
  watching errors takes them from nobody:
    steps:
      - {send: numbers/topic, rows: [{n: 10}]}
      - {expect: numbers/inverse.errors, columns: [operator], rows: &reject [{operator: numbers/inverse}]}
      - {expect: numbers.errors, columns: [operator], rows: *reject}
      - {expect: problems, columns: [operator], rows: *reject}
  composites in Go open too:
    steps:
      - {send: files/file, rows: [{n: 1}, {n: 2}, {n: 4}]}
      - {expect: shards/big, rows: [{n: 2}, {n: 4}]}
      - {expect: shards, rows: [{n: 2}]}
