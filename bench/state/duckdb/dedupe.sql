SELECT count(*) AS n, sum(length(k)) AS letters FROM (SELECT DISTINCT k FROM input)
