# Columns: auction, bidder, price, channel, channel_id
# Adds a channel id to each bid, and drops those that have none.
include: [nexmark.yaml]
params: {data: data, out: "-", sink: write}
operators:
  bids: {type: bids, data: "${data}"}
  identified:
    type: map
    from: bids
    select:
      - auction
      - bidder
      - price
      - channel
      - case lower(channel)
          when 'apple' then '0' when 'google' then '1' when 'facebook' then '2' when 'baidu' then '3'
          else regexp_extract(url, '(&|^)channel_id=([^&]*)', 2) end as channel_id
  known: {type: filter, from: identified, where: channel_id <> ''}
  out: {type: "${sink}_results", from: known, path: "${out}"}
