SELECT o.id, cents, name, country FROM orders o LEFT JOIN customers c ON c.id = o.customer WHERE status = 'paid'
