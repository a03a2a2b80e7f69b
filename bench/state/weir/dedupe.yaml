# The first row of each key.
params: {input: uniform.csv, table: table.csv, out: "-"}
operators:
  rows: {type: read, path: "${input}", header: false, schema: {k: string, v: int}}
  held: {type: dedupe, from: rows, by: k}
  summary: {type: aggregate, from: held, select: {n: count(*), letters: sum(length(k))}}
  out: {type: write, from: summary, path: "${out}", format: csv}
