-- Lists of four or more literals, which the parser is spared, in every place that takes one.
CREATE TABLE s (g INTEGER, k VARCHAR, n INTEGER, v INTEGER)
INSERT INTO s VALUES (1, 'JAN', -1, 1), (1, 'FEB', 2, 2), (2, 'MAR', 3, 4), (2, 'APR', 4, 8), (2, NULL, NULL, 16), (2, 'JAN', 5, NULL)
PIVOT s ON k IN ('JAN', 'FEB', 'MAR', 'APR') USING sum(v)
PIVOT s ON k IN ('JAN', 'FEB', 'MAR', 'APR', 'MAY', NULL) USING sum(v) GROUP BY g
PIVOT s ON n IN (-1, 2, 3, 4, 5), k IN ('JAN', 'FEB', 'MAR', 'APR') USING count(*) GROUP BY g
PIVOT s ON g IN (1, 2) USING sum(v) GROUP BY k, n, g, v
PIVOT emp ON dept USING sum(pay) GROUP BY id, name, boss, hired, score
PIVOT s ON k USING sum(CASE WHEN n IN (2, 3, 4, 5) THEN v END) AS x GROUP BY g
PIVOT (FROM s WHERE n IN (2, 3, 4, 5)) ON k USING sum(v)
PIVOT (VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'a')) ON col1 USING sum(col0)
PIVOT_WIDER s ON k IN ('JAN', 'FEB', 'MAR', 'APR') USING sum(v)
FROM s PIVOT (sum(v) FOR k IN ('JAN', 'FEB', 'MAR', 'APR'))
FROM s PIVOT (sum(v) FOR n IN (2, 3, 4, -1) k IN ('JAN', 'FEB', 'MAR', 'APR') GROUP BY g)
FROM emp PIVOT (sum(pay) FOR dept IN (10, 20) GROUP BY id, name, boss, hired)
FROM emp PIVOT (sum(pay) FOR hired IN (DATE '2019-03-01', DATE '2020-07-15', DATE '2020-07-20', DATE '2021-01-31') GROUP BY dept)
FROM (SELECT 1 a, 2 b, 3 c, 4 d, 5 e) UNPIVOT (v FOR k IN ('a', 'b', 'c', 'd'))
FROM (SELECT 1 a, 2 b, 3 c, 4 d, 5 e) UNPIVOT (v FOR k IN (a, b, c, d))
SELECT k, n IN (2, 3, 4, -1), n NOT IN (2, 3, 4, NULL) FROM s
! SELECT position('a' IN ('banana')), [x FOR x IN (1, 2, 3, 4)]
SELECT [x FOR x IN [1, 2, 3, 4, 5] IF x IN (2, 3, 4, 9)]
SELECT 3 IN (1, 2, 3, 4)::INTEGER AS x
SELECT 3 IN (1, 2, 3, 4) IS NULL AS x
SELECT 3 IN (1, 2, 3, 4,) AS x
SELECT -2147483648 IN (-2147483648, - 2, 1_000, 1e3, .5, 5.) AS x
SELECT COLUMNS(lambda c: c IN ('g', 'x', 'y', 'v')) FROM s
SELECT COLUMNS('n|v') IN (1, 2, 3, 4) FROM s
SELECT * REPLACE (n IN (1, 2, 3, 4) AS n) FROM s
SELECT count(*) FILTER (n IN (1, 2, 3, 4)) FROM s
SELECT sum(v) OVER w AS x FROM s WINDOW w AS (PARTITION BY n IN (1, 2, 3, 4)), unread AS (PARTITION BY n IN (5, 6, 7, 8))
WITH unread AS (VALUES (1), (2), (3), (4)) SELECT 1
SELECT n IN (1, 2, 3, 4), count(*) FROM s GROUP BY n IN (1, 2, 3, 4)
SELECT n IN (1, 2, 3, 4) AS a, n IN (1, 5, 6, 7) AS b FROM s GROUP BY n IN (1, 2, 3, 4), n IN (1, 5, 6, 7)
SELECT count(*) FROM s GROUP BY ROLLUP (n IN (1, 2, 3, 4), n IN (1, 5, 6, 7))
SELECT g, k, n, v, count(*) FROM s GROUP BY g, k, n, v
SELECT g, k, n, v, count(*) FROM s GROUP BY 1, 2, 3, 4, ROLLUP (g)
SELECT g, k, n, v, grouping(g, k, n, v) AS m FROM s GROUP BY g, g, k, n, ROLLUP (v, k)
SELECT (SELECT count(*) FROM s GROUP BY 'a', 'b', 'c', 'd') AS n
SELECT list_transform(NULL, lambda x: x IN (1, 2, 3, 4)) AS x
SELECT CASE n IN (2, 3, 4, 5) WHEN true THEN 1 WHEN false THEN 0 END AS x FROM s
VALUES (1, 'a'), (-2, NULL), (3.5, 'it''s'), (4, ''), (1 + 4, 'e'), (6, 'f'), (7, 'g'), (8, 'h'), (9, 'i')
VALUES (1), (2), (3), (4) ORDER BY 1 DESC LIMIT 3
VALUES (1), (2), (3), (4) UNION ALL VALUES (5), (6), (7), (8)
VALUES (1), (2), (3), (4), ((SELECT max(x) FROM (VALUES (5), (6), (7), (8)) t(x)))
VALUES (TIME '01:00'), (TIME '02:00'), (NULL), (TIME '04:00')
VALUES (true), (FALSE), (NULL), (True)
FROM VALUES (1), (2), (3), (4) AS t(x)
SELECT (FROM (VALUES (1), (2), (3), (4)) t(x) SELECT sum(x)) AS total
! VALUES (1), (2), (3), (4), (5, 6)
CREATE TABLE c (a INTEGER CHECK (a IN (1, 2, 3, 4)), b BOOLEAN DEFAULT (4 IN (1, 2, 3, 4)))
INSERT INTO c (a) VALUES (1), (2), (3), (4)
! INSERT INTO c (a) VALUES (1), (2), (3), (5)
CREATE VIEW pv AS PIVOT s ON k IN ('JAN', 'FEB', 'MAR', 'APR') USING sum(v)
FROM pv
UPDATE c SET b = a IN (9, 8, 7, 2) WHERE a IN (9, 1, 2, 3)
DELETE FROM c WHERE a IN (9, 8, 7, 1)
FROM c
ALTER TABLE c ADD IF NOT EXISTS b BOOLEAN DEFAULT (1 IN (1, 2, 3, 4))
CREATE TABLE IF NOT EXISTS c AS VALUES (1), (2), (3), (4)
SELECT n IN (1, 2, 3, 4) FROM s UNION SELECT NULL ORDER BY n IN (1, 2, 3, 4)
DESCRIBE VALUES (1), (2), (3), (4.5)
SELECT count(*) FROM s GROUP BY ROLLUP (n IN (1, 2, 3, 4), n IN (1))
SELECT count(*) FROM s GROUP BY CUBE (n IN (2), n IN (2, 3, 4, 5))
PIVOT s USING sum(v) GROUP BY g, k, n, v
PIVOT s ON k IN (SELECT k FROM s WHERE n IN (2, 3, 4, 9) ORDER BY k) USING sum(v) GROUP BY g
PIVOT s ON (n IN (2, 3, 4, 9)) USING sum(v) GROUP BY g
UNPIVOT s ON (n IN (2, 3, 4, 9))::INTEGER, v
FROM s ORDER BY n IN (2, 3, 4, 9), v LIMIT (4 IN (1, 2, 3, 4))::INTEGER
SELECT ARRAY(SELECT v FROM s ORDER BY n IN (1, 2, 3, 4), v) AS a
SELECT ARRAY(SELECT n IN (1, 2, 3, 4) FROM s ORDER BY n IN (1, 5, 6, 7), v) AS a
SELECT ARRAY(SELECT n IN (1, 2, 3, 4) FROM s ORDER BY n IN (1), v) AS a
SELECT sum(v) OVER w AS x, count(*) OVER (w ORDER BY v) AS y FROM s WINDOW w AS (PARTITION BY n IN (1, 2, 3, 4))
CREATE TABLE keyed (k INTEGER PRIMARY KEY, b BOOLEAN)
INSERT INTO keyed VALUES (1, NULL), (2, NULL), (3, NULL), (4, NULL)
INSERT INTO keyed VALUES (1, NULL), (2, NULL), (3, NULL), (5, NULL) ON CONFLICT DO UPDATE SET b = k IN (9, 8, 7, 2) WHERE k IN (9, 8, 2, 3)
FROM keyed
UPDATE keyed SET (k, b) = (k + 10, k IN (9, 8, 7, 1))
FROM keyed
! CREATE VIEW asks AS SELECT 1 IN (1, 2, 3, ?)
