# Publishes an alert for each reading that is too hot. To try it, each in a terminal of its own:
#
#   mosquitto
#   weir run examples/mqtt/pipeline.yaml
#   mosquitto_sub -v -t 'alerts/#'
#   mosquitto_pub -q 1 -t sensors/attic/temperature -m '{"celsius": 41.5}'
#
# Stop the pipeline, publish again and start it again: the broker has kept the reading for it.
name: mqtt
params:
  broker: mqtt://127.0.0.1:1883
  alerts: alerts
operators:
  readings:
    type: mqtt_read
    url: ${broker}
    topics: [sensors/+/temperature]
    schema: {celsius: float}
    metadata: {topic: topic}
    where: celsius > 35
  rooms:
    type: map
    from: readings
    select:
      room: split_part(topic, '/', 2)
      celsius: celsius
  alerts:
    type: mqtt_write
    from: rooms
    url: ${broker}
    topic_from: ${alerts} || '/' || room
