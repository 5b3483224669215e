SELECT * FROM emp JOIN dept ON emp.dept = dept.dept
SELECT * FROM emp JOIN dept USING (dept)
SELECT * FROM emp NATURAL JOIN dept
SELECT * FROM emp LEFT JOIN dept USING (dept)
SELECT * FROM emp RIGHT JOIN dept USING (dept)
SELECT *, emp.dept, dept.dept FROM emp FULL JOIN dept USING (dept)
SELECT emp.*, dept.* FROM emp FULL JOIN dept USING (dept)
SELECT dept, count(*) FROM emp FULL JOIN dept USING (dept) FULL JOIN (SELECT 50 dept UNION SELECT 30) USING (dept) GROUP BY dept
SELECT * FROM emp SEMI JOIN dept USING (dept)
SELECT * FROM emp ANTI JOIN dept ON emp.dept = dept.dept AND budget > 1000
SELECT name, title FROM emp CROSS JOIN dept
SELECT a.name, b.name FROM emp a, emp b WHERE a.boss = b.id AND a.pay < b.pay
SELECT a.id, b.id FROM emp a LEFT JOIN emp b ON a.pay > b.pay
SELECT a.id, b.id FROM emp a FULL JOIN emp b ON a.pay > b.pay + 300 AND a.id > 1
SELECT name, title FROM emp e JOIN dept d ON e.dept IS NOT DISTINCT FROM d.dept
SELECT name, title FROM emp e JOIN dept d ON e.dept = d.dept OR e.pay > d.budget
SELECT name, title FROM emp e LEFT JOIN dept d ON e.dept = d.dept AND e.id > 1 AND d.budget > 1000
SELECT name, title FROM emp e LEFT JOIN dept d ON e.id > 5
SELECT name, title FROM emp e LEFT JOIN dept d ON false
SELECT name, title FROM emp e RIGHT JOIN dept d ON NULL
SELECT name, title FROM emp e FULL JOIN dept d ON 1 = 0
SELECT name FROM emp e LEFT JOIN dept d ON e.dept = d.dept WHERE title IS NULL
SELECT name FROM emp e LEFT JOIN dept d ON e.dept = d.dept WHERE coalesce(budget, 0) < 1500
SELECT name, title FROM emp e FULL JOIN dept d ON e.dept = d.dept WHERE budget > 0
SELECT name, one FROM emp e LEFT JOIN (SELECT dept, 1 one FROM dept) d ON e.dept = d.dept WHERE one IS NULL OR id = 1
SELECT * FROM emp LEFT JOIN nothing ON id = a
SELECT * FROM nothing FULL JOIN dept ON dept = a
SELECT a.id, b.id, c.id FROM emp a, emp b, emp c WHERE a.boss = b.id AND b.id = c.boss AND c.boss = a.id - 1 AND b.id < 3
SELECT a.id FROM emp a, emp b WHERE a.id = b.id AND a.boss + 1 = b.id
SELECT x.title FROM (emp JOIN dept USING (dept)) x
SELECT e.name, b.name, title FROM emp e LEFT JOIN (emp b JOIN dept USING (dept)) ON e.boss = b.id
SELECT name, title FROM emp JOIN dept ON pay = budget - 300 OR score = budget + 3
SELECT name, budget FROM emp ASOF JOIN (VALUES (0), (500), (700)) d(budget) ON pay >= budget
SELECT a.id, b.id FROM emp a ASOF LEFT JOIN emp b ON a.dept = b.dept AND b.hired < a.hired
SELECT * FROM (SELECT id, dept FROM emp) ASOF JOIN (SELECT dept, title FROM dept) USING (dept)
SELECT name FROM emp a ASOF JOIN (VALUES (0), (500), (700)) d(budget) ON pay >= budget WHERE budget < 600
SELECT name, (SELECT max(pay) FROM emp), (SELECT a FROM nothing), (SELECT 1) + (SELECT id) FROM emp
SELECT name, (SELECT title FROM dept WHERE dept.dept = emp.dept) FROM emp
SELECT title, (SELECT count(*) FROM emp WHERE emp.dept = dept.dept) FROM dept
SELECT title FROM dept d WHERE (SELECT count(*) FROM emp e WHERE e.dept = d.dept) = 0
SELECT title, (SELECT coalesce(sum(pay), -1) + count(id) + d.budget FROM emp e WHERE e.dept = d.dept) FROM dept d
SELECT title, (SELECT count(*) FROM emp e WHERE e.dept = d.dept HAVING count(*) < 2) FROM dept d
SELECT title, (SELECT count(*) FROM emp e WHERE e.dept = d.dept GROUP BY e.dept) FROM dept d
SELECT title, (SELECT count(*) FROM emp e WHERE d.budget > 5) FROM dept d
SELECT id, (SELECT count(*) FROM emp x WHERE x.pay < emp.pay OR emp.pay IS NULL) FROM emp
SELECT id, (SELECT sum(x.id * emp.id) FROM emp x) FROM emp
SELECT title, (SELECT name FROM emp e WHERE e.dept = d.dept ORDER BY pay LIMIT 1) FROM dept d
SELECT title, (SELECT name FROM emp e WHERE e.dept <= d.dept ORDER BY id DESC LIMIT 1 OFFSET 1) FROM dept d
SELECT title, (SELECT list(id) FROM (SELECT id FROM emp e WHERE e.dept = d.dept ORDER BY id DESC)) FROM dept d
SELECT title, ARRAY(SELECT id FROM emp e WHERE e.dept = d.dept ORDER BY id DESC) ids FROM dept d
SELECT title, (SELECT DISTINCT dept FROM emp e WHERE e.dept = d.dept) FROM dept d
SELECT name FROM emp e WHERE pay >= (SELECT avg(pay) FROM emp WHERE dept = e.dept)
SELECT name FROM emp e WHERE EXISTS (SELECT 1 FROM emp x WHERE x.boss = e.id)
SELECT name FROM emp e WHERE NOT EXISTS (SELECT * FROM emp x WHERE x.dept = e.dept AND x.id <> e.id)
SELECT name FROM emp e WHERE id = 5 OR EXISTS (SELECT 1 FROM dept d WHERE d.dept = e.dept)
SELECT EXISTS (FROM nothing) a, EXISTS (SELECT count(*) FROM nothing) b, NOT EXISTS (FROM emp LIMIT 0) c, EXISTS (FROM emp OFFSET 6) d
SELECT name FROM emp WHERE dept IN (SELECT dept FROM dept)
SELECT name FROM emp WHERE dept NOT IN (SELECT dept FROM dept)
SELECT name FROM emp WHERE dept NOT IN (SELECT dept FROM dept WHERE dept IS NOT NULL)
SELECT name FROM emp WHERE dept NOT IN (SELECT a FROM nothing)
SELECT dept IN (SELECT dept FROM dept), dept NOT IN (SELECT 10), NULL IN (SELECT a FROM nothing), 10 IN (SELECT dept FROM dept) FROM emp
SELECT id, boss IN (SELECT x.boss FROM emp x WHERE x.dept = e.dept AND x.id <> e.id), boss NOT IN (SELECT x.boss FROM emp x WHERE x.id < e.id) FROM emp e
SELECT id FROM emp WHERE 10 IN (SELECT dept FROM dept)
SELECT id FROM emp WHERE (dept, pay) IN (SELECT dept, max(pay) FROM emp GROUP BY dept)
SELECT id, (dept, boss) IN (SELECT dept, 1 FROM dept WHERE dept > 0) a, (dept, boss) NOT IN (SELECT dept, 3 FROM dept) b FROM emp
SELECT id, pay > ALL (SELECT pay FROM emp WHERE dept = 20) a, pay < ANY (SELECT pay FROM emp) b, dept <> ANY (SELECT dept FROM dept WHERE dept < 15) c, dept = ALL (SELECT a FROM nothing) d, pay >= ALL (SELECT pay FROM emp x WHERE x.dept = e.dept) e FROM emp e
SELECT id FROM emp e WHERE EXISTS (SELECT 1 FROM dept d WHERE d.dept = e.dept AND EXISTS (SELECT 1 FROM emp x WHERE x.dept = d.dept AND x.id > e.id))
SELECT id, (SELECT max((SELECT count(*) FROM emp z WHERE z.id < y.id AND z.id > x.id)) FROM emp y WHERE y.id > x.id) FROM emp x
SELECT id, (SELECT count(*) FROM (SELECT x.dept UNION SELECT dept FROM dept EXCEPT SELECT x.id * 10)) FROM emp x
SELECT id, (WITH c AS (SELECT id FROM emp WHERE id < x.id) SELECT count(*) FROM c a, c b WHERE a.id <= b.id) n FROM emp x
SELECT id, (SELECT count(*) FROM dept d FULL JOIN (SELECT dept FROM emp WHERE id < x.id) e ON d.dept = e.dept) n FROM emp x
SELECT id, (SELECT count(e.id) FROM dept d LEFT JOIN emp e ON d.dept = e.dept AND e.id > 1 WHERE d.dept <= x.dept) n FROM emp x
SELECT id, (SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY id) r FROM emp WHERE id <= x.id)) FROM emp x
SELECT id, (SELECT sum(v) FROM (VALUES (x.id), (x.boss), (1)) t(v)) n FROM emp x
SELECT dept, (SELECT title FROM dept d WHERE d.dept = e.dept), count(*) FROM emp e GROUP BY dept
SELECT dept, (SELECT count(*) FROM emp x WHERE x.pay > max(e.pay)) FROM emp e GROUP BY dept
SELECT (SELECT sum(e.id)) FROM emp e
SELECT dept FROM emp GROUP BY dept HAVING sum(pay) > (SELECT avg(pay) FROM emp) AND dept IN (SELECT dept FROM dept)
SELECT (SELECT title FROM dept d WHERE d.dept = e.dept) t, count(*) FROM emp e GROUP BY t
SELECT sum((SELECT budget FROM dept d WHERE d.dept = e.dept)) FROM emp e
SELECT name FROM emp e ORDER BY (SELECT budget FROM dept d WHERE d.dept = e.dept) DESC, id
SELECT id, sum(id) OVER (PARTITION BY (SELECT budget FROM dept d WHERE d.dept = e.dept)) n FROM emp e
SELECT id, (SELECT count(*) FROM emp x WHERE x.id < e.id) BETWEEN 1 AND 3 a, CASE (SELECT max(id) FROM emp) - id WHEN 1 THEN 'a' WHEN 2 THEN 'b' END b FROM emp e
SELECT id * 10 AS k, (SELECT title FROM dept WHERE dept = k) FROM emp
SELECT name, title FROM emp e JOIN dept d ON e.dept = d.dept AND e.pay = (SELECT max(pay) FROM emp WHERE dept = d.dept)
SELECT name, title FROM emp e LEFT JOIN dept d ON e.dept = d.dept AND d.budget > (SELECT min(budget) * 300 FROM dept)
SELECT name, title FROM emp e RIGHT JOIN dept d ON e.dept = d.dept AND e.id IN (SELECT boss FROM emp)
SELECT title, name FROM dept d, LATERAL (SELECT name FROM emp WHERE dept = d.dept ORDER BY id LIMIT 1)
SELECT title, name FROM dept d LEFT JOIN LATERAL (SELECT name FROM emp WHERE dept = d.dept ORDER BY id DESC LIMIT 1) ON true
SELECT title, n FROM dept d, (SELECT count(*) n FROM emp WHERE dept = d.dept)
SELECT id, a, b FROM emp, (SELECT id + 1 a), (SELECT a * 2 b WHERE a > 3)
! SELECT (SELECT id FROM emp)
! SELECT (SELECT id FROM emp WHERE dept = d.dept) FROM dept d
! SELECT (SELECT 1, 2)
! SELECT 1 IN (SELECT 1, 2)
! SELECT (SELECT e.name) FROM emp e GROUP BY dept
! SELECT * FROM emp JOIN dept USING (title)
! SELECT title FROM emp SEMI JOIN dept USING (dept)
! SELECT * FROM emp ASOF JOIN dept ON emp.dept = dept.dept
-- A value that is compared with no row is not cast.
SELECT 'north' IN (SELECT a FROM nothing) AS x, 'north' NOT IN (SELECT a FROM nothing) AS y
SELECT id FROM emp WHERE 'north' NOT IN (SELECT a FROM nothing)
SELECT id, b FROM emp LEFT JOIN nothing ON name::INTEGER = a
SELECT id FROM emp ANTI JOIN nothing ON name::INTEGER = a
! SELECT 'north' IN (SELECT id FROM emp)
-- Names after a semi join of wide relations, and a mark that is tested above its join.
SELECT k.*, title FROM (FROM emp a, emp b, emp c, emp d, emp e WHERE a.id * b.id * c.id * d.id * e.id < 3) w SEMI JOIN dept ON w.id * 10 = dept.dept JOIN dept k ON k.dept = w.dept
SELECT e.id FROM emp e JOIN emp f USING (id) JOIN emp g USING (id) JOIN emp h USING (id) WHERE (e.dept IN (SELECT dept FROM dept)) IS NOT TRUE
