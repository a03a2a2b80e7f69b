CREATE TABLE customers (id bigint PRIMARY KEY, name text, country text);
CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint REFERENCES customers, amount numeric(10, 2), status text);

INSERT INTO customers VALUES (1, 'Acme', 'NZ'), (2, 'Bolt', 'PT'), (3, 'Crate', 'NZ');
INSERT INTO orders VALUES (1, 1, 12.50, 'paid'), (2, 2, 8.00, 'paid'), (3, 3, 30.25, 'open');
