SELECT 1, -1, 1.50, 1e3, 'it''s', true, NULL, 2147483648, -2147483648, 99999999999999999999, .5, 1_000, x'ab'
SELECT * FROM emp
FROM emp
FROM emp SELECT name WHERE id > 4
TABLE dept
SELECT ID, Emp.NAME, main.emp.pay, emp.* FROM EMP
SELECT id + 1, -id, +id, id * pay, id / 2, id // 2, id % 2, 2 ** id, id::VARCHAR, name || '!', id << 1, id & 1, ~id FROM emp
SELECT id IS NULL, NOT id > 1, id IN (1, 2), id NOT IN (1, NULL), id BETWEEN 2 AND 4, id NOT BETWEEN 2 AND 4, dept IS DISTINCT FROM 10, (pay > 500) IS TRUE FROM emp
SELECT name LIKE '%a%', name NOT LIKE '_i%', name ILIKE 'o%', name NOT ILIKE 'O%', name SIMILAR TO '[a-c].*', name ~ 'e.*', name GLOB '?s*', name LIKE 'a!%' ESCAPE '!', name ^@ 'a' FROM emp
SELECT CASE WHEN id < 3 THEN 'low' WHEN id < 5 THEN 'mid' END, CASE dept WHEN 10 THEN 1 WHEN 20 THEN 2.5 ELSE 0 END FROM emp
SELECT coalesce(pay, 0), ifnull(dept, -1), nullif(dept, 10), if(id > 3, 'a', 'b'), coalesce(NULL, NULL), coalesce('1', 2) FROM emp
SELECT CASE WHEN id > 100 THEN CAST('x' AS INTEGER) ELSE id END, coalesce(id, CAST('x' AS INTEGER)) FROM emp
SELECT CASE WHEN name = '7' THEN name::INTEGER END, TRY_CAST(name AS INTEGER), TRY(name::INTEGER), TRY(10 // (id - 2)) FROM emp
SELECT CAST('x' AS INTEGER) FROM nothing
SELECT id FROM emp WHERE id > 100 AND CAST(name AS INTEGER) > 1
SELECT id AS a, a + 1 AS b, b * a FROM emp WHERE b > 3
SELECT id + 1 AS id, id AS other FROM emp WHERE id = 1
SELECT total: pay * 2, name FROM e: emp
SELECT * EXCLUDE (boss, hired) FROM emp
SELECT * REPLACE (pay * 2 AS pay, upper(name) AS name) FROM emp
SELECT * RENAME (dept AS d) FROM dept
SELECT e.* EXCLUDE (dept), d.* EXCLUDE budget FROM emp e JOIN dept d ON e.dept = d.dept
SELECT * EXCLUDE (d.dept) FROM emp e JOIN dept d ON e.dept = d.dept
SELECT COLUMNS('^d|^b') FROM emp
SELECT min(COLUMNS(*)), count(*) FROM emp
SELECT max(COLUMNS(['id', 'pay'])) AS "max_\0" FROM emp
SELECT id FROM emp WHERE COLUMNS(*) IS NOT NULL
SELECT #2, #1 FROM emp
SELECT dept FROM (SELECT title FROM dept) dept
SELECT name.upper(), (name).length(), name.replace('a', 'b').upper() FROM emp
SELECT * FROM (SELECT 1 a, 2 a, 3 a)
SELECT 1 a, 2 a
SELECT unnamed_subquery.a FROM (SELECT 1 a)
SELECT * FROM (SELECT id, name FROM emp) t(x)
SELECT * FROM dept d(a, b)
SELECT "select", "a b" + 1 FROM (SELECT 1 AS "select", 2 AS "a b")
VALUES (1, 'a'), (2.5, NULL)
SELECT * FROM (VALUES (1, 'a'), (-2, 'b''c'), (3, ''), (4, NULL), (1 + 4, 'e'), (6, 'f'), (7, 'g'), (8, 'h'), (9, 'i')) v(n, s)
SELECT * FROM (VALUES (DATE '2020-01-01', true), (DATE '2020-01-02', false), (NULL, NULL), (DATE '2020-01-04', TRUE))
SELECT * FROM (VALUES (1), ((SELECT max(id) FROM emp)), (3))
SELECT id IN (1, 3, -5, 6, 2.0) FROM emp
SELECT name IN ('ash', 'elm', 'x', 'y', NULL), hired IN ('2019-03-01', '2020-07-15'), id IN (boss, 6) FROM emp
SELECT id FROM emp WHERE (dept, pay) = (10, 700) OR (dept, boss) IN ((20, 3), (40, 2))
SELECT DISTINCT dept FROM emp
SELECT DISTINCT pay, score FROM emp ORDER BY pay DESC, 2
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY dept, pay DESC
SELECT DISTINCT ON (id % 2) name FROM emp ORDER BY id DESC
SELECT ALL dept FROM emp
SELECT name FROM emp ORDER BY pay DESC NULLS FIRST, name
SELECT name, pay FROM emp ORDER BY 2, 1 DESC
SELECT dept, name FROM emp ORDER BY ALL
SELECT dept, name FROM emp ORDER BY ALL DESC
SELECT -id AS id FROM emp ORDER BY id
SELECT -id AS id FROM emp ORDER BY emp.id
SELECT -id AS id FROM emp ORDER BY id + 0
SELECT -id AS k FROM emp ORDER BY k * k
SELECT name FROM emp ORDER BY length(name), lower(name) LIMIT 3 OFFSET 1
SELECT id FROM emp ORDER BY id OFFSET 4
SELECT id FROM emp ORDER BY id FETCH FIRST 2 ROWS ONLY
SELECT id FROM emp ORDER BY id LIMIT 1 + 1
SELECT id FROM emp LIMIT 0
SELECT id FROM emp LIMIT NULL
SELECT id FROM emp LIMIT ALL
SELECT id FROM emp LIMIT 2 OFFSET 3
SELECT * FROM (SELECT * FROM emp ORDER BY id DESC LIMIT 4) WHERE id < 5 LIMIT 1
SELECT count(*) FROM (FROM emp USING SAMPLE 3)
SELECT count(*) FROM emp TABLESAMPLE 100%
SELECT 1 WHERE false
SELECT 1 FROM emp WHERE NULL
SELECT id FROM emp WHERE boss
SELECT id FROM emp WHERE NOT (dept = 10 OR dept = 20)
SELECT id FROM emp WHERE (dept = 10 AND id > 1) OR (dept = 10 AND boss IS NULL) OR dept = 10 AND score > 0
SELECT hired + 1, hired + INTERVAL 1 MONTH, hired - DATE '2020-01-01', extract(year FROM hired), date_trunc('month', hired), strftime(hired, '%Y/%m') FROM emp
SELECT id FROM emp WHERE hired BETWEEN '2020-01-01' AND '2020-12-31' AND '2020-07-16' BETWEEN hired AND DATE '2021-01-01'
SELECT INTERVAL '90' DAY, INTERVAL (id) HOUR, INTERVAL '1 year 2 days', TIMESTAMP '2020-01-01 10:00:00' AT TIME ZONE 'Asia/Tokyo' FROM emp
SELECT substring(name FROM 2 FOR 2), trim(BOTH 'a' FROM name), position('e' IN name), name[2], name[2:3], left(name, 2) FROM emp
SELECT 1::TINYINT, 1::UBIGINT, 1::HUGEINT, 1::FLOAT(30), 1::REAL, 1::DECIMAL, 1::NUMERIC(5), 'ab'::VARCHAR(1), '1'::int8, NULL::INTEGER[], '1 day'::INTERVAL, 'a'::BLOB
SELECT current_schema, current_schema(), current_date = today(), current_timestamp IS NULL, typeof(current_timestamp)
SELECT * FROM range(3)
SELECT * FROM range(10, 0, -4), generate_series(1, 7, 3)
SELECT x, x.x, x.range AS r, * FROM range(2) x, generate_series(1, 2) g, unnest([1]) u
SELECT count(*), sum(i) FROM range(200000) t(i) WHERE i % 3 = 0
SELECT * FROM range(1000000000000) LIMIT 2
SELECT * FROM range(5, 5) UNION ALL FROM generate_series(5, 5) UNION ALL FROM range(NULL) UNION ALL FROM range(3, 1)
SELECT * FROM generate_series(9223372036854775806, 9223372036854775807)
SELECT * FROM range(DATE '2020-01-01', DATE '2020-01-03', INTERVAL 12 HOUR)
SELECT * FROM generate_series(DATE '2020-01-01', DATE '2020-04-01', INTERVAL 1 MONTH)
SELECT * FROM range(5, 8) WITH ORDINALITY
SELECT id, r FROM emp, range(id) t(r) WHERE id < 4
WITH a AS (SELECT * FROM emp WHERE id > 2), b(n) AS (SELECT count(*) FROM a) SELECT name, n FROM a, b
WITH emp AS (SELECT id FROM emp WHERE id < 3) SELECT * FROM emp x, emp y
WITH a AS MATERIALIZED (SELECT dept, sum(pay) s FROM emp GROUP BY 1), unused AS (SELECT 1) SELECT x.dept, y.s FROM a x JOIN a y ON x.dept < y.dept
WITH a AS NOT MATERIALIZED (SELECT 1 x) SELECT * FROM a, a b, (WITH a AS (SELECT x + 1 x FROM a) FROM a)
WITH r AS (SELECT random() x) SELECT a.x = b.x FROM r a, r b
SELECT count(*) FROM (SELECT random() x FROM range(100)) WHERE x = x AND x BETWEEN 0 AND 1
WITH RECURSIVE a AS (SELECT 1 x UNION SELECT 2) FROM a
SELECT dept FROM emp UNION SELECT dept FROM dept ORDER BY 1
SELECT dept FROM emp UNION ALL SELECT budget FROM dept UNION ALL SELECT 0.5 ORDER BY dept DESC LIMIT 4
SELECT dept FROM emp INTERSECT SELECT dept FROM dept
SELECT dept FROM emp EXCEPT SELECT dept FROM dept
SELECT dept FROM emp EXCEPT ALL SELECT dept FROM dept
SELECT dept FROM emp INTERSECT ALL SELECT dept FROM emp WHERE id <> 1
SELECT 1 UNION SELECT 2 INTERSECT SELECT 2 EXCEPT SELECT 1
SELECT '1' UNION ALL SELECT 2
(SELECT id FROM emp ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM emp ORDER BY id DESC LIMIT 1)
SELECT id, dept FROM emp UNION ALL BY NAME SELECT title, dept FROM dept
SELECT id FROM emp UNION SELECT budget FROM dept ORDER BY budget
SELECT id + 1 FROM emp UNION SELECT 0 ORDER BY id + 1
SELECT * FROM (SELECT id, 'e' k FROM emp UNION ALL SELECT dept, 'd' FROM dept) WHERE k = 'd' AND id > 10
SELECT count(*) FROM (SELECT id FROM emp UNION ALL SELECT dept FROM dept)
DESCRIBE emp
DESCRIBE SELECT id + 1 AS x, [name] FROM emp
SELECT column_name FROM (DESCRIBE nest)
SHOW TABLES
SHOW dept
SELECT table_name, table_type FROM information_schema.tables
SELECT column_name, ordinal_position, data_type, is_nullable FROM information_schema.columns WHERE table_name = 'emp'
! SELECT nope FROM emp
! SELECT x.id FROM emp
! SELECT *
! SELECT * FROM nope
! SELECT dept FROM emp, dept
! SELECT * EXCLUDE (nope) FROM emp
! SELECT id FROM emp ORDER BY 2
! SELECT id FROM emp ORDER BY 'id'
! SELECT id FROM emp LIMIT -1
! SELECT 1 UNION SELECT 1, 2
! SELECT b + 1 AS a, a + 1 AS b
! SELECT name::INTEGER FROM emp
! SELECT 2147483647 + id FROM emp
! SELECT * FROM range(1, 5, 0)
! SELECT * FROM (SELECT 1) t(a, b)
! SELECT upper(DISTINCT name) FROM emp
! WITH a AS (FROM b), b AS (SELECT 1) FROM a
SELECT COLUMNS(lambda c: c LIKE '%d%') FROM emp
SELECT id IN () a, id NOT IN () b, NULL / 2 = id c FROM emp
SELECT prices.code, price FROM 'testdata/prices.csv'
SELECT price FROM read_csv('testdata/prices.csv', header = true, types = {'price': 'DECIMAL(4, 2)'})
SELECT list_contains(l, x) a, x IN l b, list_contains([]::INT[], x) c, list_contains([1], x) d, list_contains(l, NULL) e FROM (VALUES ([]), ([1, NULL]), (NULL)) t(l), (VALUES (1), (2), (NULL)) u(x)
SELECT list_contains([1], NULL) a, list_contains([NULL], NULL) b, list_contains(NULL::INT[], 1) c, list_contains(['a'], NULL::TEXT) d
FROM emp ORDER BY id DESC LIMIT (SELECT count(*) // 2 FROM dept) + 1 OFFSET (SELECT min(id) FROM emp)
WITH c AS (SELECT id FROM emp WHERE id > 2) FROM c a, c b ORDER BY ALL LIMIT (SELECT min(id) FROM c)
FROM emp LIMIT (SELECT a FROM nothing)
SELECT id FROM emp WHERE id IN (SELECT id FROM emp ORDER BY id LIMIT (SELECT 2))
! FROM emp LIMIT (SELECT id FROM emp)
! FROM emp LIMIT (SELECT -1)
! SELECT (SELECT count(*) FROM (FROM dept LIMIT (SELECT emp.id))) FROM emp
! SELECT (SELECT count(*) FROM (FROM dept LIMIT emp.id)) FROM emp
SELECT column_name, character_maximum_length, numeric_precision, numeric_precision_radix, numeric_scale FROM information_schema.columns WHERE table_name IN ('emp', 'dept')
SELECT id, unnest(l), generate_subscripts(l, 1) FROM nest
SELECT (SELECT list(i ORDER BY i) FROM range(2000) r(i) USING SAMPLE 20 ROWS (reservoir, 7)) = (SELECT list(i ORDER BY i) FROM range(2000) r(i) USING SAMPLE 20 ROWS (reservoir, 7)) AS same
SELECT count(*) BETWEEN 130 AND 270 AS tenth, avg(i) BETWEEN 800 AND 1200 AS even FROM range(2000) r(i) TABLESAMPLE bernoulli (10 PERCENT) REPEATABLE (0)
SELECT count(*) < 5 AS apart FROM (FROM range(2000) USING SAMPLE 20 ROWS (reservoir, 7) INTERSECT FROM range(2000) USING SAMPLE 20 ROWS (reservoir, 8))
SELECT * FROM (FROM emp USING SAMPLE 100 PERCENT (bernoulli, 1)) UNION ALL FROM emp TABLESAMPLE 9 ROWS (reservoir, 1)
SELECT t + INTERVAL '3 days -5 hours' AS a, INTERVAL 90 MINUTE + t AS b, t - INTERVAL '-2 days 0.000001 seconds' AS c, t - INTERVAL '1 month 1 day' AS d, t + INTERVAL 99999 DAY AS e, hired - INTERVAL 1 DAY AS f, t::TIMESTAMPTZ + INTERVAL 1 DAY AS g, t + NULL::INTERVAL AS h FROM (SELECT hired, hired + TIME '23:30' AS t FROM emp)
! SELECT make_timestamp(9223372036854775000 - id) + INTERVAL 1 SECOND FROM emp
SELECT a - b AS d, date_diff('day', a, b) AS dd, date_diff('hours', a, b) AS dh, date_diff('minute', b, a) AS dm, date_diff('second', a, TIMESTAMP '1970-01-01') AS ds, date_diff('week', a, b) AS dw FROM (SELECT make_timestamp((i * 7919 % 201 - 100) * 3700000123) AS a, make_timestamp(nullif(i * 31 % 97 - 48, 5) * 1800000000) AS b FROM range(200) r(i))
