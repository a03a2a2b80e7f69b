tests:
  one odd reading raises no alert, and a hot minute does:
    steps:
      - send: readings
        rows:
          - {at: 2026-02-02T08:00:00Z, sensor: boiler, celsius: 60.0}
          - {at: 2026-02-02T08:00:30Z, sensor: boiler, celsius: 95.0}
          - {at: 2026-02-02T08:01:00Z, sensor: boiler, celsius: 84.0}
          - {at: 2026-02-02T08:01:30Z, sensor: boiler, celsius: 87.0}
          - {at: 2026-02-02T08:02:05Z, sensor: boiler, celsius: 70.0}
      - expect: out
        rows:
          - {sensor: boiler, alert: hot, since: 2026-02-02T08:01:00Z, celsius: 85.5}

  a sensor that is silent for three minutes raises an alert:
    steps:
      - send: readings
        rows:
          - {at: 2026-02-02T08:00:00Z, sensor: roof, celsius: 3.7}
          - {at: 2026-02-02T08:02:50Z, sensor: cellar, celsius: 11.1}
      - expect: out
        rows: []
      - send: readings
        rows:
          - {at: 2026-02-02T08:03:10Z, sensor: cellar, celsius: 11.2}
      - expect: out
        rows:
          - {sensor: roof, alert: silent, since: 2026-02-02T08:00:00Z, celsius: null}
