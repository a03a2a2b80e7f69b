operators:
  snippet: {type: aggregate, from: trades, by: symbol, select: avg(price) as mean}
