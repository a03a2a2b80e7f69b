CREATE VIEW customers AS FROM '@INPUT@/customers.jsonl';
CREATE VIEW orders AS FROM '@INPUT@/orders.jsonl';
