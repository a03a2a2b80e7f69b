# yaml-language-server: $schema=weir.schema.json
name: records
operators:
  readings:
    type: read
    path: ${here}/readings.csv
  hottest:
    type: record
    from: readings
    by: sensor
    of: celsius
  out:
    type: write
    from: hottest
    path: "-"
