tests:
  values are compared by type:
    sources:
      in: {types: "price: decimal(10,2), doc: json"}
    steps:
      - send: in
        rows:
          - {code: 007, at: 2026-01-01 01:00:00, price: 1.5, f: 0.30000000000000004, xs: [1.5, .nan], s: {a: 1}, doc: {a: 1, b: "${x}"}}
      - expect: in
        rows:
          - {code: "007", at: 2026-01-01T00:00:00Z, price: 1.500, f: 0.3, xs: [1.5000000001, .nan], s: {a: 1}, doc: {b: "${x}", a: 1}}
  a map's entries are in any order:
    sources:
      in: {types: "m: map<int, string>"}
    steps:
      - {send: in, rows: [{m: {2: 007, 1: true}}]}
      - {expect: in, columns: [m], rows: [{m: {1: "true", 2: "007"}}]}
  near floats pair off in any order:
    steps:
      - {send: in, rows: [{f: 1.0000000008}, {f: 0.9999999992}]}
      - {expect: in, columns: [f], rows: [{f: 1}, {f: 1.0000000016}]}
  a mark closes a window:
    steps:
      - {send: marked, rows: [{n: 1}, {n: 2}]}
      - {expect: sums, rows: []}
      - mark: marked
      - {expect: sums, columns: [total], rows: [{total: 3}]}
  a run can be expected to fail:
    steps:
      - {send: marked, rows: [{n: one}]}
      - fails: column "n"
  a counter runs by itself:
    steps:
      - {expect: three, ordered: true, rows: [{n: 0}, {n: 1}, {n: 2}]}
