# Each row beside the one of its key in a table.
params: {input: uniform.csv, table: table.csv, out: "-"}
operators:
  rows: {type: read, path: "${input}", header: false, schema: {k: string, v: int}}
  table: {type: read, path: "${table}", header: false, schema: {k: string, v: int}}
  held: {type: join, from: {left: rows, right: table}, keys: k, match: table, select: {v: left.v * right.v}}
  summary: {type: aggregate, from: held, select: {n: count(*), v: sum(v)}}
  out: {type: write, from: summary, path: "${out}", format: csv}
