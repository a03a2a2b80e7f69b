operators:
  snippet: {type: map, from: orders}
