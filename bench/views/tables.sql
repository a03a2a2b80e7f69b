-- Tables with the sizes and distributions that the TPC-H specification gives, and the columns that the views read.
CREATE MACRO pick(seed, n, salt) AS (hash(seed, salt) % n)::bigint;
CREATE TABLE region AS
  SELECT r_regionkey, ['AFRICA', 'AMERICA', 'ASIA', 'EUROPE', 'MIDDLE EAST'][r_regionkey + 1] AS r_name FROM range(5) t(r_regionkey);
CREATE TABLE nation AS SELECT n_nationkey, 'NATION ' || n_nationkey AS n_name, n_nationkey % 5 AS n_regionkey FROM range(25) t(n_nationkey);
CREATE TABLE supplier AS SELECT s_suppkey, pick(s_suppkey, 25, 1) AS s_nationkey FROM range(@INPUT@ // 150) t(s_suppkey);
CREATE TABLE customer AS
  SELECT k AS c_custkey, format('Customer#{:09d}', k) AS c_name, left(md5(k::text), 10 + pick(k, 22, 2)) AS c_address, pick(k, 25, 3) AS c_nationkey,
    format('{:015d}', pick(k, 1e15::bigint, 4)) AS c_phone, (pick(k, 1100000, 5) * 0.01 - 999.99)::decimal(15, 2) AS c_acctbal,
    ['AUTOMOBILE', 'BUILDING', 'FURNITURE', 'HOUSEHOLD', 'MACHINERY'][1 + pick(k, 5, 6)] AS c_mktsegment,
    left(repeat(md5(k::text), 4), 29 + pick(k, 88, 7)) AS c_comment
  FROM range(@INPUT@ // 10) t(k);
CREATE TABLE orders AS
  SELECT k AS o_orderkey, pick(k, @INPUT@ // 15, 8) * 3 // 2 AS o_custkey, (850 + pick(k, 30000000, 9) * 0.01)::decimal(15, 2) AS o_totalprice,
    DATE '1992-01-01' + pick(k, 2406, 10)::int AS o_orderdate, 0::bigint AS o_shippriority
  FROM range(@INPUT@) t(k);
CREATE TABLE lineitem AS
  SELECT o_orderkey AS l_orderkey, pick(k, @INPUT@ // 150, 11) AS l_suppkey, 1 + pick(k, 50, 12) AS l_quantity,
    (l_quantity * (900 + pick(k, 120000, 13) * 0.01))::decimal(15, 2) AS l_extendedprice,
    (pick(k, 11, 14) * 0.01)::decimal(15, 2) AS l_discount, (pick(k, 9, 15) * 0.01)::decimal(15, 2) AS l_tax,
    o_orderdate + 1 + pick(k, 121, 16)::int AS l_shipdate,
    CASE WHEN l_shipdate + 1 + pick(k, 30, 17)::int > DATE '1995-06-17' THEN 'N' ELSE ['A', 'R'][1 + pick(k, 2, 18)] END AS l_returnflag,
    CASE WHEN l_shipdate > DATE '1995-06-17' THEN 'O' ELSE 'F' END AS l_linestatus
  FROM (SELECT *, o_orderkey * 8 + unnest(range(1 + pick(o_orderkey, 7, 19))) AS k FROM orders);
