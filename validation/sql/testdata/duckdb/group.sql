SELECT count(*), count(pay), count(DISTINCT pay), sum(id), sum(pay), avg(pay), min(name), max(hired), count(1), count() FROM emp
SELECT count(*), sum(a), max(b), list(a), count(a) + 1 FROM nothing
SELECT b, count(*) FROM nothing GROUP BY b
SELECT count(*)
SELECT dept, count(*) n FROM emp GROUP BY dept ORDER BY n DESC, dept
SELECT dept + 1, (dept + 1) * 2, sum(pay) FROM emp GROUP BY dept + 1
SELECT dept // 20 AS half, count(*) FROM emp GROUP BY half HAVING half > 0 ORDER BY half + 1
SELECT id % 2 AS id, count(*) FROM emp GROUP BY id
SELECT id % 2, score, count(*) FROM emp GROUP BY 1, 2
SELECT dept, 'k', 1 + 1, max(pay) - min(pay) FROM emp GROUP BY ALL ORDER BY ALL
SELECT year(hired) y, y + 1, count(*) FROM emp GROUP BY ALL
SELECT dept FROM emp GROUP BY ALL
SELECT * FROM dept GROUP BY dept, title, budget
SELECT 'a' k, count(*) FROM nothing GROUP BY 1
SELECT count(*) FROM emp GROUP BY ()
SELECT dept FROM emp GROUP BY dept HAVING sum(pay) > 1000 AND dept > 10
SELECT dept, sum(pay) AS pay FROM emp GROUP BY dept HAVING pay > 1000 ORDER BY pay
SELECT dept, sum(pay) AS s, s / count(*) FROM emp GROUP BY emp.dept ORDER BY max(id) DESC
SELECT 1 FROM emp HAVING count(*) > 5
SELECT 1 FROM nothing HAVING true
SELECT 1 FROM (SELECT count(*) FROM nothing)
SELECT sum(pay) FILTER (WHERE dept = 10), count(*) FILTER (id > 2), sum(DISTINCT pay), avg(DISTINCT score) FILTER (WHERE id > 1) FROM emp
SELECT dept, list(name ORDER BY id DESC), string_agg(name, '/' ORDER BY name), first(name ORDER BY pay), arg_max(name, id) FROM emp GROUP BY dept
SELECT list(DISTINCT dept ORDER BY dept), sum(id ORDER BY name), array_agg(id ORDER BY score DESC NULLS FIRST, id) FROM emp
SELECT list(id) FROM (SELECT id FROM emp ORDER BY id DESC)
SELECT median(pay), quantile_cont(id, 0.25), quantile_disc(id, [0.25, 0.75]), stddev(score), var_pop(id), bool_and(id > 0), mode(dept ORDER BY id) IS NULL FROM emp
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id) a, percentile_disc(0.3) WITHIN GROUP (ORDER BY id) b, mode() WITHIN GROUP (ORDER BY pay) c FROM emp
SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY id DESC) a, percentile_disc(0.3) WITHIN GROUP (ORDER BY id DESC) b FROM emp
SELECT DISTINCT count(*) FROM emp GROUP BY dept
SELECT dept, boss, count(*), grouping(dept, boss) FROM emp GROUP BY ROLLUP (dept, boss)
SELECT dept, boss, sum(pay) FROM emp GROUP BY CUBE (dept, boss) HAVING grouping(boss) = 1
SELECT dept, name, max(id) FROM emp GROUP BY GROUPING SETS ((dept), (name), (dept), ())
SELECT a, count(*) FROM nothing GROUP BY ROLLUP (a)
SELECT * FROM (SELECT dept, count(*) FROM emp GROUP BY ROLLUP (dept)) WHERE dept IS NULL
SELECT id, row_number() OVER (ORDER BY id DESC), rank() OVER (ORDER BY pay), dense_rank() OVER (ORDER BY pay), percent_rank() OVER (ORDER BY pay), cume_dist() OVER (ORDER BY pay), ntile(4) OVER (ORDER BY id) FROM emp
SELECT id, row_number() OVER (), count(*) OVER (), sum(pay) OVER (PARTITION BY dept), sum(pay) OVER (ORDER BY pay) FROM emp
SELECT id, lag(pay) OVER w, lead(pay, 2, 0) OVER w, lag(name, id - 1, 'none') OVER w, first_value(name) OVER w, last_value(name) OVER w, nth_value(name, 2) OVER w FROM emp WINDOW w AS (ORDER BY id)
SELECT id, last_value(score IGNORE NULLS) OVER (ORDER BY id), lag(dept IGNORE NULLS) OVER (ORDER BY id) FROM emp
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), avg(pay) OVER (ORDER BY id ROWS 2 PRECEDING), min(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) FROM emp
SELECT id, count(*) OVER (ORDER BY pay RANGE BETWEEN 250 PRECEDING AND CURRENT ROW), sum(id) OVER (ORDER BY dept DESC RANGE BETWEEN 10 PRECEDING AND 0 FOLLOWING) FROM emp
SELECT id, count(*) OVER (ORDER BY hired RANGE BETWEEN INTERVAL 7 DAY PRECEDING AND INTERVAL 7 MONTH FOLLOWING) n FROM emp
SELECT id, sum(id) OVER (ORDER BY dept GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW), count(DISTINCT pay) OVER (ORDER BY id), sum(id) FILTER (WHERE id > 2) OVER (ORDER BY id), list(id ORDER BY id DESC) OVER (PARTITION BY dept) FROM emp
SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE NO OTHERS) n FROM emp
SELECT dept, sum(pay), sum(sum(pay)) OVER (ORDER BY dept), rank() OVER (ORDER BY count(*) DESC), 100 * count(*) / sum(count(*)) OVER () FROM emp GROUP BY dept
SELECT name FROM emp QUALIFY row_number() OVER (PARTITION BY dept ORDER BY id DESC) = 1
SELECT name, rank() OVER (ORDER BY pay DESC) r FROM emp QUALIFY r <= 2 ORDER BY r, name
SELECT name FROM emp ORDER BY row_number() OVER (ORDER BY id DESC)
SELECT * FROM (SELECT id, dept, count(*) OVER (PARTITION BY dept) n FROM emp) WHERE dept = 10 AND id = 1
SELECT DISTINCT dept, max(pay) OVER (PARTITION BY dept) FROM emp
SELECT row_number() OVER (ORDER BY a) FROM nothing
SELECT id, unnest(l) FROM nest
SELECT unnest(l) + 1 AS a, unnest([10, 20]) AS b FROM nest
SELECT unnest([[1, 2], [3]], recursive := true) x ORDER BY x DESC
SELECT unnest(s) FROM nest
SELECT s.*, id FROM nest
SELECT unnest(list(id ORDER BY id)) FROM emp GROUP BY dept
SELECT id, x FROM nest, unnest(l) t(x)
SELECT id, x, n FROM nest CROSS JOIN unnest(l) WITH ORDINALITY t(x, n)
SELECT id, x FROM nest LEFT JOIN unnest(l) t(x) ON x > 1
SELECT * FROM unnest(['a', 'b'])
SELECT unnest(NULL)
SELECT s.x, s.y.z, nest.s.y, s['x'], (s).y.z, l[1], l[-1], l[2:], l[:1], l[::-1], m['a'] FROM nest
SELECT s.y.z FROM (SELECT id + 1 k, s FROM nest) WHERE s.x > 0 AND k > 0 ORDER BY s.x
SELECT e.id, n.s.x FROM emp e LEFT JOIN nest n ON e.id = n.id
SELECT [id, 2], ARRAY[1.5], {'a': id, 'b': [name]}, MAP {'k': id}, struct_pack(id, n := name), 2 IN [id], id = ANY ([1, 2]) FROM emp
SELECT list_transform(l, lambda x: x * id), list_filter(l, lambda x, i: x > 1 OR i = 1), list_transform(l, lambda x: list_transform([1, 2], lambda y: x + y + id)) FROM nest
SELECT [x + 1 FOR x IN l IF x > 1] c FROM nest
SELECT l, s, count(*) FROM nest GROUP BY ALL ORDER BY l
! SELECT name, count(*) FROM emp
! SELECT name FROM emp GROUP BY dept
! SELECT dept FROM emp GROUP BY dept ORDER BY name
! SELECT dept FROM emp GROUP BY dept HAVING id > 1
! SELECT id FROM emp WHERE count(*) > 1
! SELECT sum(count(*)) FROM emp
! SELECT count(*) FROM emp GROUP BY 1
! SELECT dept FROM emp GROUP BY 2
! SELECT id FROM emp WHERE row_number() OVER () = 1
! SELECT row_number() FROM emp
! SELECT id FROM emp QUALIFY id = 1
! SELECT sum(id) OVER (ORDER BY id, name RANGE 1 PRECEDING) FROM emp
! SELECT id FROM nest WHERE unnest(l) = 1
! SELECT s.nope FROM nest
SELECT unnest(l) u, count(*) FROM nest GROUP BY u
SELECT unnest([1, 1, 2]) + 1, count(*) FROM nest GROUP BY unnest([1, 1, 2])
SELECT id, unnest([s, s], recursive := true) FROM nest
SELECT regexp_split_to_table(name, 'a') part FROM emp
SELECT first(id ORDER BY id DESC) OVER (PARTITION BY dept) f FROM emp
SELECT id, e.name, dept d, "pay", count(*) FROM emp e GROUP BY 1, e.name, d, "pay", boss, hired HAVING true
SELECT id, name, score + 1, grouping(name, score + 1) g FROM emp GROUP BY id, name, dept, pay, boss + 1, ROLLUP (score + 1, name)
SELECT id % 2 AS k, (SELECT count(*) FROM dept WHERE dept // 10 % 2 = emp.id % 2) AS n, sum((SELECT id % 2 + id)) AS s FROM emp GROUP BY id % 2
SELECT year(hired) FROM emp e GROUP BY 1 HAVING EXISTS (FROM emp WHERE year(hired) = year(e.hired) + 1)
SELECT ARRAY(SELECT DISTINCT dept FROM emp ORDER BY 1)
