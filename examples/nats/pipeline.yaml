# Publishes an alert for each hot reading, to a subject that names its sensor.
# With nats-server and the nats client installed:
#
#   nats-server -js -a 127.0.0.1 &
#   nats stream add READINGS --subjects 'readings.*' --defaults
#   nats stream add ALERTS --subjects 'alerts.*' --defaults
#   weir run examples/nats/pipeline.yaml &
#   nats pub readings.boiler '{"celsius": 97.5}'
#   nats stream view ALERTS
name: nats-alerts
params:
  url: nats://127.0.0.1:4222
operators:
  readings:
    type: nats_read
    url: ${url}
    stream: READINGS
    schema: "celsius: float"
    metadata: {subject: subject, taken: timestamp}
  hot:
    type: filter
    from: readings
    where: celsius > 90
  named:
    type: map
    from: hot
    select:
      sensor: split_part(subject, '.', 2)
      celsius: celsius
      taken: taken
  alerts:
    type: nats_write
    from: named
    url: ${url}
    stream: ALERTS
    subject_from: "'alerts.' || sensor"
