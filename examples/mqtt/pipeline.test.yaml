tests:
  a hot reading raises an alert for its room:
    steps:
      - send: readings
        rows:
          - {celsius: 41.5, topic: sensors/attic/temperature}
          - {celsius: 35, topic: sensors/cellar/temperature}
      - expect: alerts
        rows:
          - {room: attic, celsius: 41.5}
