CREATE TABLE customers (id int PRIMARY KEY, country text NOT NULL);
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    placed timestamptz NOT NULL DEFAULT now(),
    customer int NOT NULL REFERENCES customers,
    amount numeric(10, 2) NOT NULL
);

INSERT INTO customers VALUES (1, 'NZ'), (2, 'PT'), (3, 'NZ');
-- The last order closes the first minute. Its own stays open until you add another.
INSERT INTO orders (placed, customer, amount) VALUES
    ('2026-01-05 09:30:05Z', 1, 12.50),
    ('2026-01-05 09:30:20Z', 2, 8.00),
    ('2026-01-05 09:30:40Z', 3, 30.25),
    ('2026-01-05 09:31:30Z', 2, 5.00);
