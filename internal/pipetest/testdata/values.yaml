operators:
  in:
    type: read
    path: missing.csv
    types: "code: string"
    zone: Europe/Berlin
  marked: {type: input, schema: "n: int", on_error: fail}
  sums:
    type: aggregate
    from: marked
    window: {tumble: mark}
    select: {total: sum(n)}
  three: {type: generate, count: 3}
