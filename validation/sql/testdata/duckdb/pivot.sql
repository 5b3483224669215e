PIVOT emp ON id * 3 USING count(*) GROUP BY boss
PIVOT dept ON dept
PIVOT dept ON dept IN (10, NULL, '20', 30.0, 7 AS z) USING sum(budget) AS s GROUP BY title
PIVOT dept ON dept IN (10), title IN (north, 'x') USING sum(budget), count(*) + 1
PIVOT dept ON dept IN (10) USING coalesce(sum(budget) FILTER (title = 'north'), 0)
PIVOT dept ON dept IN (SELECT id * 10 FROM emp ORDER BY id DESC) USING sum(budget)
PIVOT dept ON dept IN (SELECT dept FROM emp ORDER BY 1) USING sum(budget)
PIVOT emp ON dept, boss USING min(id) GROUP BY score
PIVOT emp ON score, hired > '2020-09-01' USING min(id) GROUP BY dept
PIVOT emp ON score IN (8, 1.50, 0.25) USING min(id) GROUP BY dept
PIVOT emp ON dept USING min(id) GROUP BY dept
PIVOT emp ON year(hired) USING list(name ORDER BY id DESC) AS l, count(DISTINCT pay) AS n, round(avg(pay), 1) AS a GROUP BY boss ORDER BY boss LIMIT 3
PIVOT emp USING sum(pay) GROUP BY dept
PIVOT nothing ON a
PIVOT nothing ON a IN (1) USING count(b)
PIVOT (VALUES ('a', 1), ('A', 2), ('', 3), ('col1', 4)) ON col0 USING max(col1) GROUP BY col1
PIVOT (FROM emp FULL JOIN dept USING (dept)) ON title USING max(pay) GROUP BY dept
FROM dept PIVOT (sum(budget) FOR (dept, title) IN ((10, 'north'), (20, south) AS k)) p(a)
FROM dept PIVOT (sum(budget) FOR dept IN (10, 20) title IN ('north'))
SELECT p."10", name FROM emp PIVOT (sum(pay) FOR dept IN (10, 20) GROUP BY boss) p JOIN emp ON p.boss = emp.id
WITH c AS (SELECT dept, boss, pay FROM emp WHERE id > 1), p AS (PIVOT c ON dept USING sum(pay)) FROM p JOIN c USING (boss) WHERE pay > 400
SELECT dept, (SELECT "1" + "3" FROM (SELECT boss FROM emp WHERE emp.dept = d.dept) PIVOT (count(*) FOR boss IN (1, 3))) AS n FROM dept d
CREATE TABLE wide AS PIVOT emp ON dept USING sum(pay) GROUP BY boss
CREATE VIEW fixed AS PIVOT emp ON dept IN (10, 20) USING sum(pay) GROUP BY boss
FROM wide JOIN fixed USING (boss)
! CREATE VIEW loose AS PIVOT emp ON dept USING sum(pay)
! CREATE VIEW loose AS PIVOT emp ON dept IN (SELECT dept FROM dept) USING sum(pay)
! PIVOT dept ON dept IN (10) USING sum(budget) + dept
! PIVOT dept ON dept IN (10) USING 1
! PIVOT dept ON dept IN (10, 10) USING sum(budget)
! PIVOT dept ON dept IN ((10, 20)) USING sum(budget)
! PIVOT dept ON dept GROUP BY nope
! PIVOT nothing ON a USING min(b)

UNPIVOT wide ON COLUMNS(* EXCLUDE boss)
UNPIVOT emp ON id, pay AS p, score + 1
UNPIVOT dept ON dept::VARCHAR, title
UNPIVOT dept ON 'dept', BUDGET
UNPIVOT dept ON dept.dept, budget ORDER BY value, name LIMIT 3
UNPIVOT dept ON COLUMNS(* EXCLUDE title)::INT
UNPIVOT dept ON * EXCLUDE (title)
UNPIVOT emp ON (id, pay), (boss, score) AS z INTO NAME n VALUE a, b
UNPIVOT emp ON (dept, pay), (boss, score) INTO NAME n VALUE a, b
UNPIVOT emp ON id, boss INTO NAME name VALUE pay
UNPIVOT nothing ON a
UNPIVOT (SELECT id, l, [id] AS k FROM nest) ON l, k
FROM dept UNPIVOT INCLUDE NULLS (v FOR k IN (dept AS 'x', budget)) u(a, b, c)
SELECT k, sum(v) FROM emp UNPIVOT EXCLUDE NULLS (v FOR k IN (id, boss)) WHERE dept > 10 AND v > 1 GROUP BY k
! UNPIVOT dept ON dept, title
! UNPIVOT dept ON 1
! UNPIVOT dept ON dept + budget
! UNPIVOT emp ON (id, pay), boss INTO NAME n VALUE a, b

-- DuckDB's quartiles are estimates, except of equal values.
SELECT * EXCLUDE (q25, q50, q75, std, avg), avg[:6] AS avg, std[:6] AS std FROM (SUMMARIZE emp)
SUMMARIZE nothing
SUMMARIZE SELECT true b, [1] l, {'a': 1} s, INTERVAL 1 DAY i, TIME '10:00' t, TIMESTAMP '2020-01-01' ts, 'a'::BLOB bl, 1.5::FLOAT f, 2::HUGEINT h FROM range(2)
SELECT q25, q50, q75 FROM (SUMMARIZE SELECT i // 10 FROM range(30) r(i))
