-- Keys, conditions and subqueries over awkward values.
CREATE TABLE f AS FROM (VALUES (1, 'nan'::DOUBLE), (2, 0), (3, '-0.0'), (4, NULL), (5, 'inf'), (6, '-nan'), (7, -1)) t(i, x)
SELECT a.i, b.i FROM f a JOIN f b USING (x)
SELECT a.i, b.i FROM f a JOIN f b ON a.x < b.x
SELECT a.i, b.x + 0 = 0 AS zero FROM f a ASOF JOIN (FROM f WHERE i NOT IN (3, 6)) b ON a.x > b.x
SELECT count(*), min(i) FROM f GROUP BY x
SELECT i, rank() OVER (ORDER BY x) AS r, count(*) OVER (ORDER BY x RANGE 1 PRECEDING) AS n FROM f
SELECT i, x IN (0, 'nan'::DOUBLE) AS a, x IN (SELECT x FROM f WHERE i IN (3, 6)) AS b, x > ALL (SELECT x FROM f WHERE i IN (2, 5)) AS c FROM f
SELECT i, (SELECT f.x::VARCHAR FROM dept LIMIT 1) AS t FROM f WHERE i IN (2, 3)
SELECT a.id, b.id FROM nest a JOIN nest b USING (l)
SELECT a.id, b.id FROM nest a JOIN nest b ON a.s = b.s
SELECT a.id, b.id FROM nest a JOIN nest b ON a.l < b.l
SELECT id, l IN (SELECT l FROM nest WHERE id > 1) AS a, s NOT IN (SELECT s FROM nest WHERE id = 2) AS b FROM nest
SELECT id, l > ANY (SELECT l FROM nest WHERE id < 3) AS a FROM nest
SELECT l FROM nest INTERSECT SELECT [NULL, 5]
SELECT id, (SELECT count(*) FROM unnest(l)) AS n, EXISTS (FROM unnest(l) t(x) WHERE x IS NULL) AS e FROM nest
SELECT a.id, b.id FROM emp a JOIN emp b ON (a.dept, a.boss) = (b.dept, b.boss)
SELECT id FROM emp WHERE (dept, boss) NOT IN (SELECT dept, boss FROM emp WHERE id < 3)
SELECT id FROM emp WHERE NOT (dept, boss) = (10, 1)
SELECT id FROM emp WHERE (dept, boss) IN ((10, NULL), (20, 3))
SELECT id FROM emp WHERE (dept, boss) IS DISTINCT FROM (10, NULL)
SELECT id FROM emp WHERE (dept, boss) BETWEEN (10, 0) AND (20, 2)
SELECT (dept, boss) IS NULL AS a, (NULL, NULL) IS NOT NULL AS b FROM emp
SELECT id FROM emp WHERE id IN (1.5, 2.0, '3')
SELECT id FROM emp WHERE pay IN (700, 450.250, 1e3) OR hired IN ('2019-03-01', TIMESTAMP '2023-12-31 01:00')
SELECT id FROM emp WHERE id = 1.5 OR id = 2 OR id = 3000000000
SELECT id FROM emp WHERE id > 2.5 AND pay < 450.251
SELECT id FROM emp WHERE name BETWEEN 'B' AND 'd' AND hired < '2020-07-15 12:00'
SELECT id, title FROM emp JOIN dept ON emp.dept::DECIMAL(5, 1) = dept.dept::DOUBLE
! SELECT id FROM emp WHERE name
SELECT id FROM emp WHERE score AND 't'
SELECT id, title FROM emp LEFT JOIN dept ON emp.dept = dept.dept AND id IN (SELECT boss FROM emp)
SELECT id, title FROM emp RIGHT JOIN dept ON id = (SELECT max(id) FROM emp e WHERE e.dept = dept.dept)
SELECT id, one FROM emp LEFT JOIN (SELECT dept, 1 AS one FROM dept) d USING (dept) WHERE one IS NULL OR id = 1
SELECT id FROM emp LEFT JOIN dept USING (dept) WHERE concat(title, 'x') = 'x'
SELECT id FROM emp LEFT JOIN dept USING (dept) WHERE [budget] IS NOT NULL AND greatest(budget, 1) = 1
SELECT id FROM emp LEFT JOIN dept USING (dept) WHERE TRY(budget + 1) IS NULL AND list_transform([1], lambda x: budget) = [NULL]
SELECT id, (SELECT one FROM (SELECT 1 AS one FROM dept WHERE dept.dept = emp.dept)) AS x FROM emp
SELECT id, (SELECT coalesce(max(budget), id) FROM dept WHERE dept.dept = emp.dept) AS x FROM emp
SELECT id, (SELECT count(*) + id FROM dept WHERE dept.dept > emp.dept) AS x FROM emp
SELECT id, (SELECT count(*) FROM dept WHERE dept.dept IS NOT DISTINCT FROM emp.dept AND id > 2) AS x FROM emp
SELECT id, (SELECT sum(n) FROM (SELECT count(*) AS n FROM dept WHERE dept.dept = emp.dept GROUP BY ROLLUP (title))) AS x FROM emp
SELECT id, (SELECT count(*) FROM (SELECT dept FROM dept EXCEPT ALL SELECT emp.dept)) AS x FROM emp
SELECT id, (SELECT title FROM dept WHERE dept.dept <= emp.dept ORDER BY dept DESC LIMIT 1 OFFSET 1) AS x FROM emp
SELECT id, (SELECT max(r) FROM (SELECT row_number() OVER () AS r FROM dept WHERE dept.dept <= emp.dept)) AS x FROM emp
SELECT id, (SELECT DISTINCT ON (budget IS NULL) title FROM dept WHERE dept.dept <= emp.dept AND budget > 0 ORDER BY title DESC) AS x FROM emp
SELECT id, (SELECT string_agg(title) FROM (FROM dept WHERE dept.dept <= emp.dept ORDER BY title DESC)) AS x FROM emp
SELECT id, (SELECT list(title) FROM (FROM dept WHERE dept.dept <= emp.dept ORDER BY title DESC LIMIT 2)) AS x FROM emp
SELECT id, (SELECT first(title) FROM (FROM dept ORDER BY title DESC) WHERE dept <= emp.dept) AS x FROM emp
SELECT id, (SELECT title FROM (FROM dept WHERE dept.dept <= emp.dept ORDER BY title DESC) LIMIT 1) AS x FROM emp
SELECT id, (SELECT title FROM dept ORDER BY abs(dept.dept - emp.dept), budget LIMIT 1) AS x FROM emp
SELECT id, (SELECT count(*) FROM dept a FULL JOIN (FROM dept WHERE dept = emp.dept) b USING (dept)) AS x FROM emp
SELECT id, 0 IN (SELECT count(*) FROM dept WHERE dept.dept = emp.dept) AS x, boss NOT IN (SELECT e.boss FROM emp e WHERE e.dept = emp.dept AND e.id <> emp.id) AS y FROM emp
SELECT id FROM emp WHERE EXISTS (SELECT 1 FROM dept WHERE dept.dept = emp.dept HAVING count(*) = 0)
SELECT id FROM emp WHERE EXISTS (SELECT 1 FROM dept WHERE dept.dept = emp.dept GROUP BY ROLLUP (title))
SELECT id FROM emp WHERE NOT EXISTS (FROM dept WHERE dept.dept = emp.dept LIMIT 0) AND EXISTS (SELECT DISTINCT dept FROM emp e WHERE e.id <= emp.id OFFSET 1)
SELECT dept, (SELECT max(title) FROM dept WHERE budget > sum(pay)) AS x FROM emp GROUP BY dept
SELECT dept FROM emp GROUP BY dept HAVING EXISTS (FROM dept WHERE dept.dept = emp.dept AND budget > max(emp.id))
SELECT dept, (SELECT title FROM dept WHERE dept.dept = emp.dept) AS t, count(*) FROM emp GROUP BY ROLLUP (dept)
SELECT (SELECT title FROM dept WHERE dept.dept = emp.dept) AS t, count(*) FROM emp GROUP BY t
SELECT (SELECT title FROM dept WHERE dept.dept = emp.dept) AS t, count(*) FROM emp GROUP BY (SELECT title FROM dept WHERE dept.dept = emp.dept)
SELECT list_transform([1], lambda x: x + dept) AS l, count(*) FROM emp GROUP BY list_transform([1], lambda x: x + dept)
SELECT TRY(name::INTEGER) AS x, count(*) FROM emp GROUP BY TRY(name::INTEGER)
SELECT DISTINCT TRY(dept::TINYINT * 5::TINYINT) AS x FROM emp ORDER BY TRY(dept::TINYINT * 5::TINYINT)
SELECT name::INTEGER AS n FROM emp WHERE false
SELECT TRY(name::INTEGER) AS n, coalesce(id, name::INTEGER) AS m, if(id > 0, 1, 'x'::INTEGER) AS k FROM emp
SELECT dept + 1 + 1 AS x FROM emp GROUP BY dept + 1
SELECT dept IN (10, 20) AS x, dept BETWEEN 1 AND 15 AS y FROM emp GROUP BY dept
! SELECT id > 1 AND boss > 1 AND dept > 1 AS x FROM emp GROUP BY id > 1 AND boss > 1, dept
SELECT count(*) FROM emp GROUP BY NULL
SELECT count(*) FROM emp ORDER BY sum(id)
SELECT 1 AS x FROM emp ORDER BY count(*)
SELECT sum(1), count(NULL), max('a'), sum(NULL), list(1) FROM dept
SELECT first(name), last(name), list(id), string_agg(name) FROM (FROM emp ORDER BY pay DESC, id)
SELECT dept, list(id) FROM (FROM emp ORDER BY id DESC) GROUP BY dept
SELECT id, row_number() OVER () AS n, lag(id) OVER () AS p FROM (FROM emp ORDER BY id DESC)
SELECT id, row_number() OVER () AS n FROM emp ORDER BY id DESC
SELECT list(id) AS l FROM (FROM (FROM emp ORDER BY id DESC) LIMIT 3 OFFSET 1)
SELECT list(x) AS l FROM (SELECT unnest(l) AS x FROM nest UNION ALL SELECT -id FROM emp)
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM range(50))
SELECT count(DISTINCT r) FROM (SELECT (SELECT random() + i * 0) AS r FROM range(50) t(i))
SELECT count(*) FROM (SELECT random() AS r FROM range(50)) WHERE r = r
SELECT count(*) FROM (SELECT random() AS a, random() AS b FROM range(50)) WHERE a = b
SELECT count(DISTINCT r) FROM (SELECT random() AS r), range(50)
SELECT count(DISTINCT r) FROM range(50) t(i), (SELECT random() + 0 * i AS r)
SELECT count(DISTINCT x) FROM (SELECT unnest([random(), random()]) AS x FROM range(9))
SELECT count(DISTINCT x) FROM (SELECT unnest([1, 2, 3]), random() AS x)
SELECT bool_and(s) FROM (SELECT r >= lag(r, 1, 0) OVER () AS s FROM (SELECT random() AS r FROM range(50) ORDER BY r))
SELECT sum(random()) = sum(random()) AS same FROM range(9)
FROM range(5, 0)
FROM range(0, -7, -3)
FROM generate_series(DATE '2020-01-31', DATE '2020-05-01', INTERVAL 1 MONTH)
FROM range(TIMESTAMP '2020-01-02', TIMESTAMP '2020-01-01', INTERVAL '-7 hours')
FROM range(NULL)
FROM range((SELECT 2))
FROM emp, generate_series(boss, 2) g(n) SELECT id, n
FROM emp, range(id, 0, -3) WITH ORDINALITY g(n, o) SELECT id, n, o
FROM emp e(a, b) SELECT a, e.b, dept
FROM (SELECT 1 AS a, 2 AS A, 3 AS a_1)
SELECT "NAME", EMP.Id, main.emp.dept FROM Emp
SELECT emp FROM (SELECT 1 AS emp) emp
SELECT s.x FROM nest s
SELECT s.id, s.s.x FROM nest s
SELECT m.a, m['b'], s['y']['z'], (s).y.z, nest.s.y FROM nest
SELECT (SELECT s.x FROM dept s LIMIT 1) AS x FROM nest
SELECT (SELECT max(dept) FROM nothing) AS x FROM emp
SELECT id AS dept, (SELECT max(dept) FROM nothing, (SELECT 1)) AS x FROM emp GROUP BY id
SELECT 1 + 2 * 3 ^ 2, -2 ^ 2, NOT 1 = 2, 2 - - 1, 7 // 2 * 2, 1 << 2 + 1, 5 & 3 | 8, - 5 % 3
SELECT $$a'b$$, E'a\nb' AS e, 'é' AS "ü", 1e2, 0.10, -0.0, 9223372036854775808, -9223372036854775808
SELECT INTERVAL (id) DAY AS a, INTERVAL '2' HOUR AS b, INTERVAL (-id * 1.5) SECOND AS c FROM emp
CREATE TABLE k (a INTEGER PRIMARY KEY, b INTEGER UNIQUE, c INTEGER NOT NULL DEFAULT 0)
INSERT INTO k VALUES (1, 1, 1), (2, 2, 2), (3, NULL, 3)
! INSERT INTO k VALUES (1, 9, 9) ON CONFLICT (a) DO UPDATE SET b = 2
! INSERT INTO k VALUES (9, 1, 9) ON CONFLICT (a) DO NOTHING
! INSERT INTO k VALUES (1, 9, 9) ON CONFLICT (a) DO UPDATE SET c = NULL
INSERT INTO k VALUES (4, NULL, 4), (5, NULL, 5) ON CONFLICT (b) DO UPDATE SET c = -1
INSERT INTO k VALUES (1, 7, 7), (6, 6, 6) ON CONFLICT (a) DO UPDATE SET c = excluded.c WHERE NULL
INSERT OR IGNORE INTO k VALUES (7, 7, 0), (7, 8, 0), (8, 8, 0), (9, 7, 0)
FROM k
UPDATE k SET b = 3 - b WHERE a < 3
UPDATE k SET a = b, b = a WHERE a < 3
UPDATE k SET c = 2.5 WHERE a = 1
UPDATE k SET c = '7' FROM nothing
UPDATE k SET c = d.dept FROM (FROM dept LEFT JOIN nothing ON true) d WHERE d.dept = k.a * 10
DELETE FROM k USING nothing
DELETE FROM k WHERE b <> 1 AND a > (SELECT avg(a) FROM k)
FROM k
INSERT INTO k (a) WITH c AS (SELECT 20) FROM c
WITH c AS (SELECT 21) INSERT INTO k (a) FROM c
INSERT INTO k (a, b) VALUES ((SELECT max(a) + 1 FROM k), 30), ((SELECT max(a) + 2 FROM k), 31)
INSERT INTO k (a) VALUES (40), (41), (42) LIMIT 1
INSERT INTO k (a) (VALUES (50), (51)) UNION ALL SELECT 52
INSERT INTO k (a) SELECT 60 WHERE false
FROM k
CREATE TABLE txt (v VARCHAR, d DECIMAL(4, 1))
INSERT INTO txt VALUES (1, 1.25), (2.50, '2.35'), (true, -1.25), (DATE '2020-01-01', 1e0), ([1], NULL)
INSERT INTO txt FROM (VALUES (1, 1), (2.50, 2))
FROM txt
BEGIN
DELETE FROM txt
ALTER TABLE txt ADD n INTEGER
ROLLBACK
FROM txt
CREATE VIEW v AS SELECT * FROM txt
ALTER TABLE txt RENAME v TO w
FROM v
ALTER TABLE txt ADD n INTEGER
FROM v
CREATE TABLE q (n INTEGER CHECK (q.n > 0))
ALTER TABLE q RENAME TO q2
INSERT INTO q2 VALUES (1)
CREATE TABLE ix (a INTEGER, b INTEGER)
CREATE UNIQUE INDEX a ON ix (a)
! ALTER TABLE ix DROP a
! ALTER TABLE ix ALTER a TYPE BIGINT
CREATE TABLE rnd AS FROM range(20)
ALTER TABLE rnd ADD r DOUBLE DEFAULT random()
SELECT count(DISTINCT r) FROM rnd
UPDATE rnd SET r = random()
SELECT count(DISTINCT r) FROM rnd
SELECT table_name, column_name, ordinal_position, is_nullable, data_type, column_default FROM information_schema.columns WHERE table_name = 'k'
ALTER TABLE txt DROP w
FROM v
! INSERT INTO q2 VALUES (0)
CREATE TABLE lam (l INTEGER[] CHECK (len(l) < 3))
ALTER TABLE lam RENAME l TO len
! INSERT INTO lam VALUES ([1, 2, 3])
SELECT list_transform([1], lambda x: x + dept) AS a, list_transform([1], lambda x: dept - x) AS b, list_transform([1], lambda x: x - dept) AS c, list_filter([1], lambda x: x + dept) AS d FROM emp ORDER BY ALL
SELECT sum(TRY(id - boss)) AS a, sum(TRY(boss - id)) AS b, sum(TRY(id - id)) AS c, sum(TRY(id + boss)) AS d FROM emp
SELECT list(list_transform([5], lambda x, i: x)) AS a, list(list_transform([5::BIGINT], lambda x, i: i)) AS b, list(list_transform([5::BIGINT], lambda x, i: x)) AS c FROM dept
SELECT [x * 2 FOR x IN l IF x > id] AS x, count(*) FROM nest GROUP BY [x * 2 FOR x IN l IF x > id]
SELECT EXISTS (FROM dept WHERE dept.dept = emp.dept) AS e, count(*) FROM emp GROUP BY exists (from DEPT where dept.dept=emp.dept)
! SELECT (SELECT 'a b' || name) FROM emp GROUP BY (SELECT 'ab' || name)
! SELECT (SELECT 'A' || name) FROM emp GROUP BY (SELECT 'a' || name)
SELECT (SELECT max(id) FROM emp) AS m, sum((SELECT max(id) FROM emp)) AS s FROM emp GROUP BY (SELECT max(id) FROM emp)
SELECT count(DISTINCT r) FROM (SELECT (SELECT r FROM (SELECT uuid()::VARCHAR AS r)) AS r FROM range(50))
SELECT count(DISTINCT r) FROM (SELECT (SELECT random() FROM dept LIMIT 1) AS r FROM range(50))
SELECT count(DISTINCT r) FROM (SELECT (SELECT count(*) + random() FROM dept) AS r FROM range(50))
SELECT count(*) IN (0, 50) AS together FROM range(50) WHERE (SELECT random()) < 0.5
SELECT hired BETWEEN '2020-07-15 05:00:00' AND TIMESTAMP '2021-01-31' AS a, id BETWEEN 0.5 AND '1.5' AS b, name BETWEEN 'b' AND name AS c, id BETWEEN '2' AND NULL AS d FROM emp
