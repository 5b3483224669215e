-- PIVOT and UNPIVOT over other types, nulls and no rows.
PIVOT emp ON dept GROUP BY boss
PIVOT dept ON title
PIVOT emp USING sum(pay) GROUP BY dept
PIVOT emp USING sum(pay), max(id) AS m
PIVOT emp GROUP BY dept
PIVOT emp ON id * 5 - 12 USING first(name) GROUP BY dept
PIVOT emp ON score USING count(*) GROUP BY dept
PIVOT emp ON score IN (1.5, 8, -2, 0.250) USING count(*) GROUP BY dept
PIVOT emp ON pay IN (700, 900.5) USING count(*) GROUP BY dept
PIVOT emp ON dept IN ('10', '020', 40.0) USING count(*) GROUP BY boss
PIVOT emp ON hired IN ('2019-3-1', '2020-07-15') USING count(*) GROUP BY dept
PIVOT emp ON (id > 2) IN (true, false) USING count(*) GROUP BY dept
PIVOT emp ON (id > 2) USING count(*) GROUP BY dept
PIVOT emp ON dept IN (10 AS ten, NULL AS none) USING list(id ORDER BY id) AS ids, count(boss) GROUP BY boss
PIVOT emp ON name IN (ash, oak, Oak) USING sum(id) GROUP BY dept
PIVOT emp ON dept IN (SELECT dept FROM dept ORDER BY dept DESC) USING sum(id) GROUP BY boss
PIVOT emp ON dept, boss USING sum(id) GROUP BY score
! PIVOT emp ON (dept, boss) IN ((10, 1), (20, 3), (10, NULL)) USING sum(id) GROUP BY score
PIVOT emp ON dept || '_' || boss USING sum(id) GROUP BY score
PIVOT emp ON dept USING sum(id) * 2 + 1 GROUP BY boss
PIVOT emp ON dept USING coalesce(sum(id), 0) GROUP BY boss
PIVOT emp ON dept USING count(DISTINCT pay), sum(id) FILTER (id > 1) AS f GROUP BY boss
PIVOT emp ON dept USING sum(id) GROUP BY boss ORDER BY boss DESC LIMIT 2 OFFSET 1
PIVOT (SELECT dept, id, pay FROM emp) ON dept USING arg_max(id, pay)
PIVOT (SELECT dept, id, pay FROM emp) ON dept USING first(id ORDER BY pay, id)
PIVOT (SELECT dept, id, pay FROM emp) ON dept USING sum(id) FILTER (pay > 500)
PIVOT (SELECT dept FROM emp) ON dept
PIVOT nothing ON b USING sum(a) GROUP BY a
PIVOT nothing ON b IN ('x') USING count(a)
PIVOT (VALUES ('a', 1), ('A', 2), ('', 3), ('col1', 4)) ON col0 USING sum(col1)
PIVOT (SELECT 'g' AS k, 1 AS g, 2 AS v) ON k USING sum(v)
PIVOT nest ON l USING count(*) GROUP BY id
PIVOT emp JOIN dept USING (dept) ON title USING sum(id) GROUP BY dept
WITH p AS (PIVOT emp ON dept USING sum(id) GROUP BY boss) FROM p JOIN (PIVOT emp ON name USING min(id) GROUP BY boss) USING (boss)
FROM emp PIVOT (sum(id) AS t, count(*) AS n FOR dept IN (10, 99) boss IN (1, 3) GROUP BY score) p(s, a)
UNPIVOT emp ON id, dept, boss
UNPIVOT emp ON id, pay, score INTO NAME k VALUE v ORDER BY name, k LIMIT 5
UNPIVOT dept ON COLUMNS(* EXCLUDE (title))
UNPIVOT dept ON * EXCLUDE (title)
UNPIVOT dept ON COLUMNS(*)::VARCHAR
! UNPIVOT dept ON dept, title
UNPIVOT dept ON (dept * 2)::VARCHAR, title AS t
UNPIVOT dept ON DEPT, dept
UNPIVOT dept ON dept AS 'x', budget AS y
UNPIVOT dept ON COLUMNS('dept|budget') AS x
UNPIVOT emp ON (id, boss) AS a, (dept, pay) INTO NAME k VALUE x, y
UNPIVOT nothing ON a
UNPIVOT (SELECT 1 AS a, NULL AS b, [1] AS c) ON a, b
PIVOT_LONGER dept ON dept, budget
FROM dept UNPIVOT INCLUDE NULLS (v FOR k IN (dept, budget))
FROM dept UNPIVOT EXCLUDE NULLS (v FOR k IN (COLUMNS('dept|budget'))) u(a, b, c)
FROM emp UNPIVOT ((x, y) FOR k IN ((boss, dept), (id, pay) AS z))
FROM emp UNPIVOT INCLUDE NULLS ((x, y) FOR k IN ((boss, dept), (id, pay) AS z))
FROM dept UNPIVOT (v FOR k IN (dept, budget)) PIVOT (sum(v) FOR k IN ('dept', 'budget'))
FROM emp PIVOT (sum(id) FOR (dept, boss) IN ((10, 1), (20, 3), (10, NULL), (20, 1)) GROUP BY score)
PIVOT emp ON pay IN (700.00, 900.50, 300, 1) USING count(*) GROUP BY dept
