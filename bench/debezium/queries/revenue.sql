SELECT country, status, count(*) AS orders, sum(cents) AS cents FROM orders o JOIN customers c ON c.id = o.customer GROUP BY country, status
