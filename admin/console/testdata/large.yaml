# Over forty operators, to see that the graph stays legible.
name: plants
composites:
  plant:
    params:
      rate: 100
    inputs: []
    outputs: {out: per_second, alarms: hot}
    operators:
      sensors: {type: generate, rate: "${rate}", event_time: now(), max_delay: 1s}
      decode: {type: map, from: sensors, select: "n % 8 as sensor, 60 + 30 * sin(n / 900) as celsius"}
      plausible: {type: filter, from: decode, where: celsius > 31}
      per_second: {type: aggregate, from: plausible, window: {tumble: 1s}, by: [sensor], select: avg(celsius) as celsius}
      hot: {type: filter, from: plausible, where: celsius > 88}
      faulty: {type: discard, from: plausible.else}
operators:
  antwerp: {type: plant, rate: 900}
  bergen: {type: plant, rate: 2500}
  cork: {type: plant, rate: 40}
  gdansk: {type: plant, rate: 300}
  readings: {type: union, from: [antwerp, bergen, cork, gdansk]}
  alarms: {type: union, from: [antwerp.alarms, bergen.alarms, cork.alarms, gdansk.alarms]}
  fahrenheit: {type: map, from: readings, select: "sensor, celsius * 1.8 + 32 as degrees"}
  archive: {type: discard, from: fahrenheit}
  fleet_mean: {type: aggregate, from: readings, window: {tumble: 5s}, by: [sensor], select: avg(celsius) as mean}
  dashboard: {type: discard, from: fleet_mean}
  against_the_fleet_mean:
    type: join
    from: {left: alarms, right: fleet_mean}
    keys: [sensor]
    match: {asof: 1m}
    select: left.sensor, left.celsius - right.mean as excess
  severe: {type: filter, from: against_the_fleet_mean, where: excess > 25}
  paced: {type: throttle, from: severe, rate: 5000}
  page: {type: map, from: paced, select: "'sensor ' || sensor as text"}
  pager: {type: discard, from: page}
  mild: {type: map, from: severe.else, select: "sensor, round(excess) as excess"}
  tickets: {type: discard, from: mild}
  audit: {type: discard, from: alarms}
  cold: {type: filter, from: readings, where: celsius < 40}
  heating: {type: discard, from: cold}
