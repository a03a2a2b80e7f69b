# Sensor readings come from a folder and from a socket. Only those that moved are printed.
#
#   printf 'roof 3\nroof 3.2\nroof 5\n' | nc -N -l 127.0.0.1 7070 &
#   go run . run pipeline.yaml
name: sensors
params:
  address: 127.0.0.1:7070
operators:
  files:
    type: spool
    folder: ${here}/spool
    last: 0002.txt
  socket:
    type: tcp_lines
    address: ${address}
  readings:
    type: map
    from: [files, socket]
    select:
      sensor: split_part(line, ' ', 1)
      celsius: cast(split_part(line, ' ', 2) as float)
  moved:
    type: deadband
    from: readings
    by: sensor
    of: celsius
    width: 0.5
  out:
    type: write
    from: moved
    path: "-"
    format: csv
