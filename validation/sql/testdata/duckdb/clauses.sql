-- Each clause of SELECT, with nulls, duplicates, negative values and no rows.
SELECT a: id + 1, b: a * 2 FROM e: emp WHERE b > 6
SELECT id + 1 AS id, id * 2 AS x FROM emp
SELECT -id AS id FROM emp ORDER BY id
SELECT -id AS id FROM emp ORDER BY id + 0
SELECT -id AS id FROM emp ORDER BY emp.id
SELECT -id AS id FROM emp ORDER BY (id)
SELECT 1 AS x, 2 AS x, x + 1
SELECT id AS x, -id AS x FROM emp ORDER BY x
SELECT -dept AS dept, count(*) FROM emp GROUP BY dept HAVING dept > 10
SELECT -dept AS dept, count(*) FROM emp GROUP BY -dept HAVING dept < -10
SELECT dept, sum(id) AS id FROM emp GROUP BY dept HAVING id > 5
SELECT dept, -sum(id) AS id FROM emp GROUP BY dept ORDER BY max(id)
SELECT id, -row_number() OVER (ORDER BY id) AS boss FROM emp QUALIFY boss > 1
SELECT id, row_number() OVER (ORDER BY id DESC) AS id FROM emp QUALIFY id = 1
SELECT -id AS id, row_number() OVER (ORDER BY id) AS n FROM emp
SELECT -id AS x, row_number() OVER (ORDER BY x) AS n FROM emp
SELECT -id AS x, sum(x) FROM emp GROUP BY x
SELECT id AS x, (SELECT x + 1) AS y FROM emp
SELECT id AS x, alias.x + 1 AS y FROM emp
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY pay DESC, id
SELECT DISTINCT ON (dept % 20, boss IS NULL) name FROM emp ORDER BY id DESC
SELECT DISTINCT ON (1) dept, name FROM emp ORDER BY 1 NULLS FIRST, 2 DESC LIMIT 3 OFFSET 1
SELECT DISTINCT dept FROM emp ORDER BY -dept
SELECT DISTINCT count(*) FROM emp GROUP BY dept
SELECT DISTINCT a FROM nothing
SELECT ALL dept FROM emp
SELECT dept, boss FROM emp ORDER BY ALL DESC NULLS FIRST
SELECT l, s, m FROM nest ORDER BY l DESC
SELECT l FROM nest ORDER BY l NULLS FIRST
SELECT id FROM nest ORDER BY s DESC, id
SELECT id FROM emp ORDER BY (dept, -id)
SELECT id FROM emp ORDER BY (SELECT budget FROM dept WHERE dept.dept = emp.dept) DESC, id
! SELECT id FROM emp ORDER BY -1, id
SELECT id FROM emp ORDER BY +1 DESC
SELECT id FROM emp ORDER BY 1 + 0 DESC, id
SELECT x FROM (VALUES ('nan'::DOUBLE), ('-inf'), (NULL), (0), ('inf')) t(x) ORDER BY x DESC
FROM emp ORDER BY id LIMIT 0
FROM emp ORDER BY id LIMIT NULL OFFSET NULL
FROM emp ORDER BY id LIMIT ALL OFFSET 4
FROM emp ORDER BY id OFFSET 100
FROM emp ORDER BY id LIMIT 2.5
FROM emp ORDER BY id LIMIT '2' OFFSET 1 + 1
FROM emp ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY
FROM emp ORDER BY id FETCH FIRST ROW ONLY
FROM emp ORDER BY id LIMIT (SELECT a FROM nothing)
(FROM emp ORDER BY id LIMIT 3) ORDER BY id DESC
(FROM emp ORDER BY id LIMIT 3) LIMIT 2
(FROM emp ORDER BY id LIMIT 3) OFFSET 1
(FROM emp ORDER BY id OFFSET 3) LIMIT 1
(FROM emp ORDER BY id DESC) LIMIT 2
FROM (FROM emp ORDER BY id LIMIT 4 OFFSET 1) WHERE id > 2 LIMIT 2 OFFSET 1
! FROM emp LIMIT -1
SELECT count(*) FROM emp USING SAMPLE 4
SELECT count(*) FROM emp USING SAMPLE 0 ROWS
SELECT count(*) FROM emp USING SAMPLE 100 PERCENT (bernoulli)
SELECT count(*) FROM emp USING SAMPLE 0% (system, 1)
SELECT count(*) FROM range(1000) USING SAMPLE reservoir(10%)
SELECT count(*) FROM emp USING SAMPLE reservoir(50 ROWS) REPEATABLE (1)
SELECT count(*) FROM emp TABLESAMPLE 2 ROWS, dept
SELECT count(*) FROM emp, dept USING SAMPLE 2
SELECT count(*) < 50 AS few FROM range(1000) t(i) WHERE i < 100 USING SAMPLE 100
! SELECT count(*) FROM emp USING SAMPLE 200%
SELECT dept FROM emp GROUP BY ALL
SELECT 1 AS x FROM emp GROUP BY ALL
SELECT 1 AS x, count(*) FROM nothing GROUP BY ALL
SELECT 1 AS x, count(*) FROM nothing GROUP BY 1
SELECT count(*) FROM nothing GROUP BY ()
! SELECT dept + sum(id) AS x FROM emp GROUP BY ALL
SELECT dept, sum(id) AS t, t + 1 AS u FROM emp GROUP BY ALL HAVING t > 3
SELECT (SELECT emp.dept) AS d, count(*) FROM emp GROUP BY ALL
! SELECT unnest(l) AS x, count(*) FROM nest GROUP BY ALL
SELECT s.x, count(*) FROM nest GROUP BY s
SELECT l, m, count(*) FROM nest GROUP BY l, m
SELECT dept, boss, count(*) FROM emp GROUP BY (dept, boss)
SELECT 1 AS x FROM emp HAVING true
SELECT 1 AS x FROM nothing HAVING count(*) = 0
SELECT dept FROM emp GROUP BY dept HAVING NULL
SELECT dept FROM emp GROUP BY dept HAVING count(*) - 1
SELECT dept, boss, count(*), grouping(boss, dept), grouping_id(dept) FROM emp GROUP BY CUBE (dept, boss)
SELECT dept, boss, score, count(*) FROM emp GROUP BY ROLLUP ((dept, boss), score)
SELECT dept, boss, score, count(*) FROM emp GROUP BY ROLLUP (dept), CUBE (boss, score)
SELECT dept, count(*) FROM emp GROUP BY GROUPING SETS (dept, dept, (), ())
SELECT dept, boss, count(*) FROM emp GROUP BY GROUPING SETS (ROLLUP (dept, boss), GROUPING SETS (boss))
SELECT dept, count(*) FROM emp GROUP BY ROLLUP (dept, dept)
SELECT a, count(*), sum(a) FROM nothing GROUP BY CUBE (a, b)
SELECT dept, dept + 1 AS d, sum(dept) FROM emp GROUP BY ROLLUP (dept, dept + 1)
SELECT dept AS d, 'x' AS c, count(*) FROM emp GROUP BY ROLLUP (1, 2)
SELECT dept AS d, grouping(d) AS g FROM emp GROUP BY ROLLUP (d) HAVING grouping(d) = 0 OR d IS NULL ORDER BY grouping(d), d
SELECT dept, grouping(dept) FROM emp GROUP BY dept
SELECT dept, grouping() FROM emp GROUP BY ROLLUP (dept)
SELECT dept, count(*) FROM emp GROUP BY ROLLUP (dept) HAVING dept IS NULL
SELECT dept, rank() OVER (PARTITION BY grouping(dept) ORDER BY sum(id)) AS r FROM emp GROUP BY ROLLUP (dept)
SELECT count() FILTER (id > 2), first(name ORDER BY id) FILTER (WHERE dept = 20), list(boss ORDER BY id) FILTER (NULL) FROM emp
SELECT count(DISTINCT dept) FILTER (id > 2), sum(DISTINCT pay) FILTER (boss) FROM emp
SELECT sum(id) FILTER (id IN (SELECT boss FROM emp)) AS x FROM emp
! SELECT sum(x::INTEGER) FILTER (x <> 'a') AS x FROM (VALUES ('1'), ('a')) t(x)
SELECT list(DISTINCT dept ORDER BY dept DESC NULLS FIRST), string_agg(name, '' ORDER BY dept DESC, id) FROM emp
SELECT list(name ORDER BY 1) AS x FROM emp
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id DESC) AS a, percentile_disc(0.5) WITHIN GROUP (ORDER BY id DESC) AS b FROM emp
SELECT percentile_disc([0.25, 0.5]) WITHIN GROUP (ORDER BY id DESC) AS a FROM emp
SELECT percentile_cont(0) WITHIN GROUP (ORDER BY id DESC) AS a FROM emp
SELECT mode() WITHIN GROUP (ORDER BY dept DESC) AS a FROM emp
SELECT max(id, 2), arg_min(name, id, 3) FROM emp
SELECT dept FROM emp INTERSECT ALL SELECT dept FROM emp WHERE id > 1
SELECT dept FROM emp EXCEPT ALL SELECT dept FROM dept EXCEPT ALL SELECT 10
SELECT 1 AS x UNION SELECT 2 INTERSECT SELECT 2 EXCEPT SELECT 3
SELECT 1 AS x UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2
SELECT 1 AS x UNION ALL SELECT 'a' UNION ALL SELECT 1.5
SELECT 1 AS x UNION ALL SELECT 1.5 UNION ALL SELECT 'a'
SELECT '01' AS x UNION SELECT 1
SELECT 1 AS x UNION SELECT '01' UNION SELECT NULL
SELECT 1.0 AS x INTERSECT SELECT 1
SELECT NULL AS x EXCEPT SELECT NULL
SELECT DATE '2020-01-01' AS x UNION SELECT '2020-1-1'
SELECT {'a': 1} AS x UNION ALL SELECT {'b': 2}
SELECT {'a': 1, 'b': 2} AS x UNION ALL SELECT {'b': 3, 'a': 4}
SELECT {'a': 1} AS x UNION ALL BY NAME SELECT {'b': 2} AS x
SELECT 1 AS a, 2 AS b UNION BY NAME SELECT 3 AS B, 4 AS c UNION ALL BY NAME SELECT 'x' AS a ORDER BY c, b
SELECT 1 AS a UNION ALL BY NAME SELECT 2 AS b UNION ALL SELECT 3, 4
SELECT id AS a, -id AS b FROM emp UNION SELECT dept AS b, budget AS c FROM dept ORDER BY c, a
SELECT id FROM emp UNION SELECT dept FROM dept ORDER BY -id LIMIT 3
SELECT 1 AS a, 2 AS b UNION ALL SELECT 2 AS b, 1 AS a ORDER BY b
(SELECT id FROM emp ORDER BY id DESC LIMIT 2) UNION ALL (SELECT a FROM nothing) ORDER BY ALL
VALUES (1), ('2')
VALUES ('a', NULL), (NULL, NULL)
VALUES (1), (true)
VALUES ([1]), ([1.5]), ([])
FROM (VALUES (1, 2)) t(a)
! SELECT valueslist.col0 FROM (VALUES (1))
TABLE dept
WITH c(a) AS (SELECT 1, 2), d AS (SELECT a + 1 AS b FROM c) FROM c, d
WITH emp AS (FROM emp WHERE id = 1) FROM emp, main.emp e
WITH c AS (SELECT 1 AS x) FROM (WITH c AS (SELECT x + 1 AS x FROM c) FROM c) a, c
! WITH a AS (FROM b), b AS (SELECT 1) FROM a
! WITH a AS (SELECT 1), a AS (SELECT 2) FROM a
WITH c AS (SELECT random() AS r) SELECT count(DISTINCT r) FROM (FROM c UNION ALL FROM c)
SELECT (WITH c AS MATERIALIZED (SELECT id * 2 AS x) SELECT sum(a.x + b.x) FROM c a, c b) AS x FROM emp
WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT (n + 1) % 3 FROM c) FROM c
WITH RECURSIVE c(n) AS (VALUES (1), (1), (NULL) UNION SELECT n FROM c) FROM c
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 0.6 FROM c WHERE n < 3) FROM c
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT 5 UNION ALL SELECT n + 1 FROM c WHERE n < 3) FROM c
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL (SELECT n + 1 FROM c WHERE n < 3 UNION ALL SELECT n + 10 FROM c WHERE n < 3)) FROM c
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT a.n + b.n FROM c a, c b WHERE a.n < 9) FROM c
WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT max(n) + 1 FROM c HAVING max(n) < 4) FROM c
! WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT 2 ORDER BY 1 DESC LIMIT 1) FROM c
! WITH RECURSIVE c(n, x) AS (SELECT 1, NULL UNION ALL SELECT n + 1, 5 FROM c WHERE n < 3) FROM c
WITH RECURSIVE c(id, path) AS (SELECT 1, [1] UNION ALL SELECT e.id, list_append(path, e.id) FROM c JOIN emp e ON boss = c.id WHERE NOT EXISTS (FROM c p WHERE list_contains(p.path, e.id))) FROM c
FROM emp NATURAL FULL JOIN dept
FROM emp NATURAL RIGHT JOIN dept
FROM emp a FULL JOIN dept b USING (dept) FULL JOIN (SELECT 30 AS dept UNION SELECT 50) c USING (dept) SELECT dept, a.dept, b.dept, c.dept
FROM emp a RIGHT JOIN dept b USING (dept) LEFT JOIN dept c USING (dept) SELECT dept, a.dept, c.dept
FROM emp a LEFT JOIN (dept b FULL JOIN (SELECT 40 AS dept) c USING (dept)) USING (dept)
FROM emp JOIN dept USING (dept, dept)
FROM (SELECT 1 AS x) FULL JOIN (SELECT 1.5 AS x) USING (x)
FROM (SELECT 1 AS x) RIGHT JOIN (SELECT 1.0 AS x) USING (x)
FROM (SELECT 1 AS x) JOIN (SELECT '1' AS x) USING (x)
FROM (emp JOIN dept USING (dept)) j SELECT j.dept, j.title
FROM (emp JOIN dept ON emp.dept = dept.dept) j
FROM emp SEMI JOIN dept USING (dept)
FROM emp ANTI JOIN dept ON emp.dept <> dept.dept AND budget > 1500
FROM emp NATURAL ANTI JOIN dept
FROM emp LEFT JOIN nothing ON true
FROM nothing FULL JOIN dept ON false
FROM emp FULL JOIN dept ON emp.dept < dept.dept AND id > 3 SELECT id, title
FROM emp a, dept RIGHT JOIN nothing ON true
FROM range(2) a, nothing RIGHT JOIN dept ON true
FROM emp, emp SELECT count(*)
FROM emp ASOF JOIN dept USING (dept) SELECT id, dept, title
FROM emp ASOF LEFT JOIN dept ON emp.dept < dept.dept SELECT id, title
FROM emp ASOF SEMI JOIN dept ON emp.dept > dept.dept SELECT id
FROM emp ASOF ANTI JOIN dept ON emp.dept > dept.dept SELECT id
FROM emp a ASOF LEFT JOIN emp b ON a.boss IS NOT DISTINCT FROM b.boss AND b.hired < a.hired SELECT a.id, b.id
FROM emp ASOF JOIN dept ON emp.dept >= dept.dept AND title = 'north' SELECT id, title
FROM emp a ASOF JOIN emp b ON a.id >= b.id AND a.name <> b.name SELECT a.id, b.id
FROM dept d, (FROM emp WHERE dept = d.dept ORDER BY id DESC LIMIT 1) e SELECT title, id
FROM dept d LEFT JOIN LATERAL (SELECT count(*) AS n FROM emp WHERE dept = d.dept) ON n > 0 SELECT title, n
FROM range(3) t(i), LATERAL (SELECT i + 10 UNION ALL SELECT i) u(j), range(j, j + i) v(k)
FROM range(3) t(i), (VALUES (i), (-i)) u(j)
SELECT id IN (boss, dept), id NOT IN (boss, 3), boss IN [1, NULL], boss NOT IN [1, NULL] FROM emp
! SELECT 'a' IN m AS a, 5 IN l AS b, 'a' IN 'cat' AS c, id IN (l) AS d FROM nest
SELECT (id, boss) IN ((1, NULL), (2, 1)) AS a, (id, boss) NOT IN ((1, 1), (3, 1)) AS b FROM emp
SELECT (dept, boss) IN (SELECT dept, boss FROM emp WHERE id IN (1, 4)) AS a FROM emp
SELECT id = ANY (l) AS a, id < ALL (l) AS b, id <> ALL ([1, NULL]) AS c FROM nest
SELECT boss > ALL (SELECT a FROM nothing) AS a, boss <= SOME (SELECT boss FROM emp) AS b, boss = ALL (SELECT 1) AS c FROM emp
! SELECT (id, boss) = (SELECT 3, 1) AS a FROM emp
SELECT '1' IN (SELECT id FROM emp) AS a, 1.5 IN (SELECT id FROM emp) AS b, NULL IN (SELECT a FROM nothing) AS c
SELECT ARRAY(SELECT id FROM emp WHERE dept = d.dept ORDER BY id DESC) AS a FROM dept d
SELECT ARRAY(SELECT DISTINCT boss FROM emp ORDER BY 1 DESC) AS a, ARRAY(SELECT name FROM emp ORDER BY -id LIMIT 2) AS b
SELECT ARRAY(SELECT 1 UNION SELECT 3 UNION SELECT 2 ORDER BY ALL DESC) AS a
SELECT ARRAY(SELECT id FROM emp ORDER BY #1 DESC) AS a
SELECT EXISTS (SELECT count(*) FROM nothing) AS a, EXISTS (FROM emp OFFSET 6) AS b, EXISTS (SELECT unnest([])) AS c
SELECT (SELECT count(*) FROM emp e WHERE e.boss = emp.id GROUP BY e.boss) AS a, (SELECT count(*) FROM emp e WHERE e.boss = emp.id HAVING count(*) < 2) AS b FROM emp
SELECT (SELECT list(e.id ORDER BY e.id) FROM emp e WHERE e.boss = emp.id) AS a, (SELECT sum(e.id + emp.id) FROM emp e) AS b FROM emp
SELECT (SELECT sum(emp.id)) AS a FROM emp
! SELECT CASE WHEN id > 9 THEN (SELECT id FROM emp) END AS a FROM emp
SELECT CASE boss WHEN NULL THEN 0 WHEN 1 THEN 1.5 END AS a, CASE WHEN boss THEN 'x' ELSE name END AS b, if(NULL, 1, 2) AS c FROM emp
SELECT CASE WHEN id > 2 THEN 1 ELSE '7' END AS a, nullif(boss, 1) AS b, ifnull(boss, -1) AS c, coalesce(NULL, boss, pay) AS d FROM emp
SELECT TRY(name::INTEGER) AS a, TRY(ln(id - 2)) AS b, TRY(2147483645 + id) AS c, TRY([name]::INTEGER[]) AS d FROM emp
SELECT TRY((dept + 1)::TINYINT * 10::TINYINT) AS a FROM emp GROUP BY dept + 1
! SELECT TRY(error('x')) AS a
SELECT boss BETWEEN 3 AND 1 AS a, id NOT BETWEEN boss AND 3 AS b, boss IS TRUE AS c, boss IS NOT FALSE AS d, boss ISNULL AS e, (boss > 1) IS UNKNOWN AS f FROM emp
SELECT name.upper().concat('!') AS a, 1_000 AS b, [1, 2,] AS c, FROM emp
FROM emp LEFT JOIN dept ON emp.dept IS NOT DISTINCT FROM dept.dept WHERE budget IS NULL OR budget < 9
FROM emp ASOF JOIN dept ON emp.dept >= dept.dept WHERE title = 'north'
SELECT 'a' IN m AS a, 5 IN l AS b, 'a' IN 'cat' AS c FROM nest
((SELECT id FROM emp ORDER BY id LIMIT 5) ORDER BY id DESC LIMIT 3) ORDER BY id
(SELECT id FROM emp UNION SELECT 9 ORDER BY id DESC LIMIT 3) ORDER BY 1
(SELECT DISTINCT dept FROM emp ORDER BY 1 LIMIT 2) ORDER BY ALL DESC
SELECT count(*) FROM range(15) USING SAMPLE 10% (reservoir, 1)
SELECT count(*) FROM range(14) USING SAMPLE reservoir(10%)
SELECT count(*) FROM nothing USING SAMPLE reservoir(50%)
! FROM emp USING SAMPLE 10% (guess)
SELECT dept, boss, grouping() FROM emp GROUP BY ROLLUP (dept, boss)
SELECT mode() WITHIN GROUP (ORDER BY x) AS a, mode() WITHIN GROUP (ORDER BY x DESC) AS b FROM (VALUES (2), (2), (1), (1), (3), (3)) t(x)
SELECT quantile_cont(id, 0.25 ORDER BY id DESC) AS a, quantile_disc(id, [0, 0.5, 1] ORDER BY name DESC) AS b, median(id ORDER BY id DESC) AS c FROM emp
SELECT percentile_cont([0, 0.3]) WITHIN GROUP (ORDER BY pay DESC) AS a, percentile_disc(0) WITHIN GROUP (ORDER BY name DESC) AS b FROM emp
SELECT TRY(100::TINYINT * (id % 3)::TINYINT) AS a FROM emp GROUP BY ROLLUP (id % 3)
SELECT list(name ORDER BY ALL) AS x FROM (FROM emp ORDER BY id DESC)
SELECT ARRAY(SELECT -id FROM emp ORDER BY ALL) AS a, ARRAY(SELECT 1 UNION SELECT 3 UNION SELECT 2 ORDER BY 1 DESC) AS b
SELECT id FROM emp WHERE ARRAY(SELECT -id FROM emp ORDER BY ALL)[1] < 0
SELECT ARRAY(SELECT 1 AS n UNION SELECT 3 UNION SELECT 2 ORDER BY n DESC) AS a
