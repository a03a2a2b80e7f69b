# Totals of each key.
params: {input: uniform.csv, table: table.csv, out: "-"}
operators:
  rows: {type: read, path: "${input}", header: false, schema: {k: string, v: int}}
  held: {type: aggregate, from: rows, by: k, select: {n: count(*), v: sum(v), most: max(v)}}
  summary: {type: aggregate, from: held, select: {n: sum(n), v: sum(v), most: sum(most)}}
  out: {type: write, from: summary, path: "${out}", format: csv}
