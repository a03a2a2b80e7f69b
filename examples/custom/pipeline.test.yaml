# Run it with: go run . test
tests:
  only readings that have moved are printed:
    steps:
      - send: files
        rows: [{line: roof 3}, {line: roof 3.2}]
      - send: socket
        rows: [{line: roof 3.5}, {line: roof 5}, {line: cellar 11}]
      - expect: out
        rows:
          - {sensor: roof, celsius: 3}
          - {sensor: roof, celsius: 5}
          - {sensor: cellar, celsius: 11}
