SELECT count(*) AS n, sum(input.v * lookup.v) AS v FROM input JOIN lookup USING (k)
