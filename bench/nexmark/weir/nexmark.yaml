# What the queries share: the three streams that ../gen writes, and the two ways to end.
composites:
  people:
    params: {data: null}
    inputs: []
    outputs: read
    operators:
      read:
        <<: &events {type: read, format: csv, header: false, delimiter: ",", event_time: ts, max_delay: 4s}
        path: ${data}/person.csv
        schema: {id: int, name: string, email: string, credit_card: string, city: string, state: string,
                 ts: timestamp, extra: string}
  auctions:
    params: {data: null}
    inputs: []
    outputs: read
    operators:
      read:
        <<: *events
        path: ${data}/auction.csv
        schema: {id: int, item_name: string, description: string, initial_bid: int, reserve: int,
                 ts: timestamp, expires: timestamp, seller: int, category: int, extra: string}
  bids:
    params: {data: null}
    inputs: []
    outputs: read
    operators:
      read:
        <<: *events
        path: ${data}/bid.csv
        schema: {auction: int, bidder: int, price: int, channel: string, url: string, ts: timestamp, extra: string}

  # A query picks one of these with its parameter sink, as type: ${sink}_results.
  write_results:
    params: {path: null}
    operators:
      write: {type: write, from: in, path: "${path}", format: csv}
  discard_results:
    params: {path: null}
    operators:
      discard: {type: discard, from: in}
