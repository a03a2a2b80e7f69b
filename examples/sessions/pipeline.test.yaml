tests:
  half an hour without a click ends a visit:
    steps:
      - send: clicks
        rows:
          - {at: 2026-02-02T08:00:00Z, visitor: v1, page: /}
          - {at: 2026-02-02T08:20:00Z, visitor: v1, page: /checkout}
          - {at: 2026-02-02T08:55:00Z, visitor: v1, page: /blog}
      - expect: out
        columns: [visitor, landing, pages, length, bought]
        rows:
          - {visitor: v1, landing: /, pages: 2, length: 20m, bought: true}

  the sample clicks give the sample visits:
    steps:
      - send: clicks
        file: clicks.jsonl
      - end: clicks
      - expect: out
        file: expected.jsonl
