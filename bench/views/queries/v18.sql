SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)::bigint AS quantity
FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY ALL HAVING sum(l_quantity) > 300)
GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
