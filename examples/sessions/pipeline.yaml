# Visits to a web shop: a visitor's clicks belong together until 30 minutes pass without one.
# The clicks are made up.
name: sessions
operators:
  clicks:
    type: read
    path: ${here}/clicks.jsonl
    event_time: '"at"'
    max_delay: 1m
  visits:
    type: aggregate
    from: clicks
    window: {session: 30m}
    by: [visitor]
    select:
      landing: first(page)
      pages: count(distinct page)
      length: max(event_time()) - min(event_time())
      bought: bool_or(page = '/checkout')
  out:
    type: write
    from: visits
    path: "-"
