# The check would call the server of a bucket.
operators:
  trades: {path: trades.csv}
  archive: {path: lake/}
