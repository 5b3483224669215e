-- Stars, COLUMNS, positions, unnest and lambdas.
SELECT * EXCLUDE (name) REPLACE (-id AS id) RENAME (dept AS d) FROM emp
SELECT * RENAME (id AS name, name AS id) FROM emp
SELECT * REPLACE (id AS boss, boss AS id) FROM emp
SELECT * REPLACE (id + 1 AS ID) FROM emp
SELECT * REPLACE (0 AS dept) FROM emp, dept WHERE id = 1
SELECT * EXCLUDE (dept) FROM emp, dept WHERE id = 1
SELECT * EXCLUDE (emp.dept) FROM emp JOIN dept USING (dept)
SELECT * EXCLUDE (dept.dept) FROM emp JOIN dept USING (dept)
SELECT * EXCLUDE (dept) FROM emp FULL JOIN dept USING (dept)
SELECT * REPLACE (dept + 1 AS dept) FROM emp FULL JOIN dept USING (dept)
SELECT dept.*, emp.* FROM emp FULL JOIN dept USING (dept)
SELECT * RENAME (id AS x) FROM emp ORDER BY x DESC
SELECT * RENAME (id AS x) FROM emp WHERE x > 3
SELECT * REPLACE (-id AS id) FROM emp ORDER BY id
SELECT * REPLACE (-id AS id) FROM emp WHERE id > 3
SELECT * LIKE '%o%' FROM emp
SELECT * NOT LIKE '%o%' FROM emp
SELECT * ILIKE 'D%' FROM emp
SELECT * GLOB '?a*' FROM emp
SELECT * SIMILAR TO '.a.' FROM emp
SELECT * NOT SIMILAR TO '.a.' FROM emp
SELECT emp.* EXCLUDE (boss) LIKE '%o%' FROM emp
SELECT s.* FROM nest
SELECT s.* EXCLUDE (y) FROM nest
SELECT s.* REPLACE (id AS x) FROM nest
SELECT min(COLUMNS(*)), count(COLUMNS(*)) FROM dept
SELECT min(COLUMNS(* REPLACE (budget + dept AS budget))) FROM dept
SELECT COLUMNS(* REPLACE (budget + dept AS budget)) FROM dept
SELECT max(COLUMNS(* RENAME (budget AS b))) FROM dept
SELECT COLUMNS('id|boss') + COLUMNS('id|boss') FROM emp
! SELECT COLUMNS('id') + COLUMNS('boss') FROM emp
SELECT COLUMNS(['pay', 'id']) FROM emp
SELECT COLUMNS(['pay', 'ID', 'pay']) FROM emp
SELECT COLUMNS(['dept']) FROM emp, dept WHERE id = 1
SELECT COLUMNS('(\w{2}).*') AS '\1' FROM dept
SELECT COLUMNS('(t)(.)') AS '\2\1_\0' FROM dept
SELECT COLUMNS('ud') AS "x_\0" FROM dept
SELECT min(COLUMNS(*)) AS "least_\0" FROM dept
SELECT COLUMNS('(x)?(dept)') AS '\1' FROM dept
SELECT COLUMNS('dept') AS '\1' FROM dept
SELECT COLUMNS('dept') AS 'a\\b' FROM dept
! SELECT COLUMNS('ID') FROM emp
SELECT COLUMNS(lambda c: len(c) = 4) FROM emp
SELECT COLUMNS(dept.*) FROM emp, dept WHERE id = 1
SELECT COLUMNS('dept') FROM emp FULL JOIN dept USING (dept)
SELECT coalesce(COLUMNS(['id', 'boss']), 0) AS r FROM emp
SELECT COLUMNS('id|boss')::VARCHAR, -COLUMNS('pay') FROM emp
SELECT sum(COLUMNS('id|boss')) OVER (ORDER BY id) FROM emp
SELECT id FROM emp WHERE COLUMNS('id|boss') > 1
SELECT id FROM emp WHERE COLUMNS('id|boss') > 2 OR name = 'ash'
SELECT id FROM emp WHERE NOT COLUMNS('id|boss') > 2
SELECT id FROM emp WHERE COLUMNS(*) IS NOT NULL
SELECT id FROM emp WHERE COLUMNS('id|boss') IN (SELECT id FROM emp WHERE id < 4)
SELECT id, boss FROM emp ORDER BY COLUMNS('boss|name') DESC
SELECT id, boss FROM emp ORDER BY COLUMNS(*) DESC
SELECT name FROM emp ORDER BY *
SELECT DISTINCT ON (COLUMNS('boss')) boss FROM emp
SELECT COLUMNS('dept|boss'), count(*) FROM emp GROUP BY ALL
SELECT list_transform([1], lambda x: x + COLUMNS('id|boss')) FROM emp
SELECT * AS x FROM dept
SELECT dept FROM dept
SELECT d FROM dept d
SELECT d FROM emp LEFT JOIN dept d USING (dept)
SELECT t FROM (SELECT 1 AS a, 2 AS a) t
SELECT #2, #1 FROM emp ORDER BY #2 DESC
SELECT #3, #8, #9 FROM emp JOIN dept USING (dept)
SELECT #3 AS x, #4 AS y FROM emp FULL JOIN dept USING (dept)
SELECT name FROM emp WHERE #1 > 3
SELECT #3, count(*) FROM emp GROUP BY #3
! SELECT dept, count(*) FROM emp GROUP BY #1
SELECT name, id FROM emp ORDER BY -#1
SELECT list_transform([1, 2], lambda x: x + #1) FROM range(10, 11)
SELECT list_filter([1, 2, 3, 4], lambda x, i: x > #1) AS l FROM range(4)
SELECT list_transform([[1], [2]], lambda x: list_transform(x, lambda y: y + #3 + #1)) AS l FROM emp
SELECT [x + #1 FOR x IN l IF x > #1] AS l FROM nest
SELECT (SELECT #1 FROM dept WHERE title = 'west') AS x FROM emp
! SELECT (SELECT #1) AS x FROM emp
! SELECT #0 FROM emp
SELECT list_transform(l, lambda id: id + nest.id) AS x FROM nest
SELECT list_transform(l, lambda x: list_transform([7], lambda x: x + id)[1] + x) AS x FROM nest
SELECT list_transform([s], lambda s: s.x) AS x, list_transform([s], lambda nest: nest.x) AS y FROM nest
SELECT list_transform(l, lambda x, i: i) AS a, list_filter(l, lambda x: x) AS b, list_filter(l, lambda x: NULL) AS c FROM nest
SELECT list_transform([1, 2], lambda x: x + sum(id)) AS l FROM emp
SELECT dept, list_transform(list(id ORDER BY id), lambda x: x + dept + count(*)) AS l FROM emp GROUP BY dept
SELECT list_transform([1, 2], lambda x: x + row_number() OVER (ORDER BY id)) AS l FROM emp
SELECT list_transform([1, 2], lambda x: x + dept // 10) AS l FROM emp GROUP BY dept // 10
SELECT id + 1 AS n, list_transform([1], lambda x: x + n) AS l FROM emp
SELECT list_transform(['a'], lambda x: x.upper()) AS l, [1, 2].list_transform(lambda x: -x) AS m
SELECT list_transform([1, 2], lambda X: x + 1) AS l
SELECT (SELECT list_transform([1], lambda x: x + id)) AS l FROM emp
SELECT [x * i FOR x, i IN [5, 6, 7] IF i > 1] AS l
SELECT [[y FOR y IN range(x)] FOR x IN l] AS l FROM nest
SELECT list_transform([1, 2]::INTEGER[2], lambda x: x + 1) AS l
! SELECT list_transform([1], lambda x: x + 1, 5)
! SELECT list_transform([1], lambda x, x: x) AS l
SELECT unnest(row(42, 84))
SELECT unnest((id, name, -id)) FROM emp
SELECT unnest(row(1, row(2, 3), {'a': 4}), recursive := true)
SELECT unnest([(1, 2), (3, 4)], recursive := true)
SELECT unnest({'a': (1, 2), 'b': (3, 4)}, recursive := true)
SELECT unnest({'a': {'x': 1}, 'b': {'x': 2}}, recursive := true)
SELECT unnest(s) FROM nest
SELECT unnest(s) AS u FROM nest
SELECT unnest(s, recursive := true), unnest(l) FROM nest
SELECT s AS t, unnest(t) FROM nest
SELECT unnest(first(s ORDER BY id)) FROM nest
SELECT unnest(map_entries(m), recursive := true) FROM nest
SELECT unnest(list_zip(l, [7, 8]), recursive := true) FROM nest
SELECT unnest({'a': [1, 2], 'b': 8}, recursive := true)
SELECT unnest([[1, 2], NULL, [], [3]], recursive := true), unnest([7, 8, 9, 10, 11])
SELECT unnest([[[1, 2], [3]], [[4]]], recursive := true) AS a, unnest([[5], [6, 7]], recursive := true) AS b
SELECT unnest([[[1, 2], [3]], [[4]]], max_depth := 2) AS a
SELECT unnest([{'a': {'b': 1}}], max_depth := 2)
SELECT unnest([{'a': 0, 'b': {'c': {'d': 1}}}], recursive := true, keep_parent_names := true)
SELECT unnest([[1]], recursive := false) AS a, unlist([1, 2]) AS b
SELECT id, unnest(l), unnest([10]), generate_subscripts(l, 1) FROM nest
SELECT unnest(l) + unnest(l) AS x FROM nest ORDER BY 1 DESC LIMIT 2
SELECT unnest(l) AS x, count(*) OVER () AS n FROM nest
SELECT DISTINCT unnest([1, 1, NULL, NULL]) AS x
SELECT unnest(list(id)) AS x, count(*) FROM emp
SELECT unnest(NULL) AS a, unnest([]) AS b
SELECT id, CASE WHEN id > 1 THEN unnest(l) END AS x FROM nest
SELECT unnest(COLUMNS('^l')) FROM nest
SELECT unnest(COLUMNS('^s')) FROM nest
FROM unnest([{'a': 1, 'b': 2}])
! FROM unnest([{'a': 1, 'b': 2}], recursive := true)
! FROM unnest([1, 2], [3])
FROM nest, unnest(l) WITH ORDINALITY AS u(x, n) SELECT id, x, n
FROM nest LEFT JOIN unnest(l) u(x) ON true SELECT id, x
FROM nest, unnest(l) u SELECT id, u
FROM range(2) r
FROM range(2) r SELECT r, r.range
FROM generate_series(5, 1, -2) WITH ORDINALITY
SELECT l[id:], l[:id], l[-id:], l[id], l[-id], l[0], l[NULL:2] FROM nest
SELECT {'a': 1, 'b': 2}['b'] AS x, (1, 2)[2] AS y, struct_extract((7, 8), 2) AS z
SELECT r[2] AS x FROM (SELECT (id, name) AS r FROM emp)
SELECT (id, name) = (1, 'ash') AS x, (id, boss) < (3, 2) AS y, (id, boss) <> (1, 1) AS z FROM emp
SELECT a[:s:p] AS x, a[s:-:p] AS y, a[:-:p] AS z FROM (VALUES ([1, 2, 3, 4, 5], 2, -1), ([1, 2, 3, 4, 5], 2, 2), ([1], 1, NULL)) t(a, s, p)
SELECT unnest([[1, 2], [3]], recursive := true) AS a, unnest([[1, 2], [3]]) AS b
SELECT unnest([[{'a': 1}], [{'a': 2}, {'a': 3}]], recursive := true), unnest([7, 8, 9]) AS b
SELECT unnest(row(1, row(2, 3), {'a': 4}), recursive := true, keep_parent_names := true)
SELECT unnest([[1]], recursive := true, max_depth := 1) AS a
! SELECT unnest([[1]], max_depth := 0)
! SELECT unnest(s) + 1 FROM nest
SELECT dept, unnest([list(id), list(boss)], recursive := true) AS x FROM emp GROUP BY dept
SELECT unnest({'n': count(*), 'g': grouping(dept)}) FROM emp GROUP BY ROLLUP (dept)
SELECT unnest(s) FROM nest GROUP BY s
SELECT * EXCLUDE (emp.dept) FROM emp FULL JOIN dept USING (dept)
SELECT * EXCLUDE (dept.dept) FROM emp RIGHT JOIN dept USING (dept)
SELECT * EXCLUDE (emp.dept, dept.dept) FROM emp JOIN dept USING (dept)
SELECT * RENAME (emp.dept AS x) FROM emp FULL JOIN dept USING (dept)
FROM dept a FULL JOIN dept b USING (dept) FULL JOIN dept c USING (dept)
FROM dept a JOIN (dept b FULL JOIN emp USING (dept)) USING (dept)
FROM dept a FULL JOIN (dept b RIGHT JOIN emp USING (dept)) USING (dept)
FROM dept a SEMI JOIN dept b USING (dept) FULL JOIN emp USING (dept)
SELECT #3, #8 FROM emp RIGHT JOIN dept USING (dept)
SELECT #1, #2 FROM range(2) r, range(5, 6)
SELECT #8 FROM (emp JOIN dept USING (dept)) j
SELECT COLUMNS(* RENAME (budget AS b)) AS "x_\0" FROM dept
SELECT -COLUMNS(* EXCLUDE (title) REPLACE (budget + 1 AS budget)) FROM dept
! SELECT COLUMNS('dept') AS 'a\b' FROM dept
! SELECT COLUMNS(*) AS 'a\1' FROM dept
SELECT * LIKE '%e' AS 'a\0' FROM dept
SELECT * LIKE 'd$%' ESCAPE '$' FROM (SELECT 1 AS "d%", 2 AS de)
! SELECT * LIKE 'zz' FROM dept
SELECT -id AS id FROM emp ORDER BY COLUMNS('id')
SELECT name FROM emp ORDER BY -COLUMNS('id')
SELECT 1 AS a, 2 AS b UNION SELECT 3, 1 ORDER BY COLUMNS(*) DESC
SELECT COLUMNS('id|boss') AS "a_\0", a_id + 1 AS n FROM emp
SELECT COLUMNS('id|boss') + 1, id * 2 AS n FROM emp WHERE id > 2
SELECT -COLUMNS('^id') FROM emp ORDER BY id
SELECT -COLUMNS('^boss'), count(*) AS n FROM emp GROUP BY boss HAVING boss > 1
SELECT CASE COLUMNS('id|boss') WHEN 1 THEN 'one' WHEN 2 THEN 'two' END FROM emp
SELECT list(name ORDER BY COLUMNS('id|score') DESC, id) FROM emp
! SELECT list_transform([1], lambda id: sum(id)) FROM emp
SELECT list_transform([1], lambda x: x + grouping(dept) + count(*)) AS l FROM emp GROUP BY ROLLUP (dept)
