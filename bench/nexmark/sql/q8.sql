SELECT id, name, window_start
FROM (SELECT DISTINCT id, name, window_start FROM tumble(people, ts, INTERVAL 10 SECOND))
JOIN (SELECT DISTINCT seller AS id, window_start FROM tumble(auctions, ts, INTERVAL 10 SECOND)) USING (id, window_start)
