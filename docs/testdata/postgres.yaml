# With these the check needs no server.
operators:
  orders: {schema: "id: int, customer: int"}
  located: {schema: "city: string"}
