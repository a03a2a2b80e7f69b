CREATE VIEW people AS FROM read_csv('@INPUT@/person.csv', header = false, auto_detect = false, columns = {
  id: 'BIGINT', name: 'VARCHAR', email: 'VARCHAR', credit_card: 'VARCHAR', city: 'VARCHAR', state: 'VARCHAR',
  ts: 'TIMESTAMP', extra: 'VARCHAR'});
CREATE VIEW auctions AS FROM read_csv('@INPUT@/auction.csv', header = false, auto_detect = false, columns = {
  id: 'BIGINT', item_name: 'VARCHAR', description: 'VARCHAR', initial_bid: 'BIGINT', reserve: 'BIGINT',
  ts: 'TIMESTAMP', expires: 'TIMESTAMP', seller: 'BIGINT', category: 'BIGINT', extra: 'VARCHAR'});
CREATE VIEW bids AS FROM read_csv('@INPUT@/bid.csv', header = false, auto_detect = false, columns = {
  auction: 'BIGINT', bidder: 'BIGINT', price: 'BIGINT', channel: 'VARCHAR', url: 'VARCHAR', ts: 'TIMESTAMP',
  extra: 'VARCHAR'});
CREATE VIEW side AS FROM read_csv('@INPUT@/side.csv', header = false, auto_detect = false, columns = {
  key: 'BIGINT', value: 'VARCHAR'});
