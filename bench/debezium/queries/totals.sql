SELECT customer, count(*) AS orders, sum(cents) AS cents, max(cents) AS largest FROM orders WHERE status <> 'cancelled' GROUP BY customer
