-- Events exactly 30 s apart start a new session, as in Weir.
WITH marked AS (
  SELECT account, ts,
    coalesce(ts >= lag(ts) OVER (PARTITION BY account ORDER BY ts) + INTERVAL 30 SECOND, true)::INT AS opens
  FROM trades),
numbered AS (SELECT account, ts, sum(opens) OVER (PARTITION BY account ORDER BY ts) AS session FROM marked)
SELECT min(ts) AS window_start, max(ts) + INTERVAL 30 SECOND AS window_end, account, count(*) AS n
FROM numbered GROUP BY account, session
