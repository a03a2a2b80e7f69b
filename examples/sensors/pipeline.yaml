# Alerts from temperature sensors: too hot for a minute, or silent for three.
# The readings are made up.
name: sensors
operators:
  readings:
    type: read
    path: ${here}/readings.csv
    event_time: '"at"'
    max_delay: 5s

  # A mean over each minute keeps one odd reading from raising an alert.
  minutes:
    type: aggregate
    from: readings
    window: {tumble: 1m}
    by: [sensor]
    select:
      celsius: round(avg(celsius), 1)
  hot:
    type: filter
    from: minutes
    where: celsius > 80
  hot_alerts:
    type: map
    from: hot
    select: sensor, 'hot' as alert, window_start as since, celsius

  # When the file ends, every sensor falls silent; a live source would not end.
  silent:
    type: absence
    from: readings
    by: [sensor]
    for: 3m
  silent_alerts:
    type: map
    from: silent
    select: sensor, 'silent' as alert, last_seen as since

  alerts:
    type: union
    from: [hot_alerts, silent_alerts]
  out:
    type: write
    from: alerts
    path: "-"
