-- Keeps two tables for a dashboard current while a shop's orders and customers change. To try it, with a database
-- of your own whose server has wal_level = logical:
--
--   export DATABASE_URL=postgres://USER:PASSWORD@localhost/DATABASE
--   psql "$DATABASE_URL" -f examples/dashboard/setup.sql
--   weir run examples/dashboard/pipeline.sql
--
-- In another terminal, make a change and look:
--
--   psql "$DATABASE_URL" -c "UPDATE customers SET country = 'PT' WHERE id = 1"
--   psql "$DATABASE_URL" -c 'TABLE revenue' -c 'TABLE best_customers'
--
-- When you are done with it, let the server forget its log: weir drop-slot examples/dashboard/pipeline.sql
CREATE VIEW shop AS FROM postgres_changes(url := ${env:DATABASE_URL}, tables := ['orders', 'customers']);

CREATE VIEW sales AS
  SELECT c.id, c.name, c.country, o.amount
  FROM shop.orders o JOIN shop.customers c ON c.id = o.customer
  WHERE o.status <> 'cancelled';

CREATE VIEW revenue AS SELECT country, count(*) AS orders, sum(amount) AS revenue FROM sales GROUP BY country;
CREATE VIEW best_customers AS SELECT id, name, sum(amount) AS spent FROM sales GROUP BY id, name ORDER BY spent DESC LIMIT 2;

INSERT INTO postgres_write(url := ${env:DATABASE_URL}, table := 'revenue') FROM revenue;
INSERT INTO postgres_write(url := ${env:DATABASE_URL}, table := 'best_customers') FROM best_customers;
