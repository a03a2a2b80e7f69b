SELECT sum(n) AS n, sum(v) AS v, sum(most) AS most FROM (SELECT count(*) AS n, sum(v) AS v, max(v) AS most FROM input GROUP BY k)
