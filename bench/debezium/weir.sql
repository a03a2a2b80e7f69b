-- With max_delay, standard input is an endless stream, whose results are kept current transaction by transaction.
CREATE VIEW log AS FROM read('-', format := 'jsonl', changes := {debezium: [id]}, max_delay := '1s',
  schema := '_table: string, id: int, name: string, country: string, customer: int, cents: int, status: string');
CREATE VIEW customers AS SELECT id, name, country FROM log WHERE _table = 'customers';
CREATE VIEW orders AS SELECT id, customer, cents, status FROM log WHERE _table = 'orders';
