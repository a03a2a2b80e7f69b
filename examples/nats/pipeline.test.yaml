tests:
  a hot reading raises an alert for its sensor:
    steps:
      - send: readings
        rows:
          - {celsius: 97.5, subject: readings.boiler, taken: 2026-01-05T09:30:00Z}
          - {celsius: 90, subject: readings.kettle, taken: 2026-01-05T09:30:01Z}
      - expect: alerts
        rows:
          - {sensor: boiler, celsius: 97.5, taken: 2026-01-05T09:30:00Z}
