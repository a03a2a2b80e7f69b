# Enough rows to fill the window.
operators:
  numbers: {type: generate, count: 100}
  trades:
    type: map
    from: numbers
    select: "'ACME' as symbol, n * 0.5 as price"
