SELECT k, COUNT(*) AS n, SUM(v) AS v, MAX(v) AS most FROM input GROUP BY k;
