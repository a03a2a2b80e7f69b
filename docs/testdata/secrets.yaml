operators:
  snippet: {type: postgres_write, from: orders, table: orders}
