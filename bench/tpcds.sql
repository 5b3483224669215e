-- A CTE of monthly stock, read for two months
WITH monthly AS (
  SELECT w_city, inv_item_sk AS item, d_moy AS month, var_samp(inv_quantity_on_hand) AS spread, max(inv_quantity_on_hand) AS peak
  FROM inventory JOIN warehouse ON w_warehouse_sk = inv_warehouse_sk JOIN date_dim ON d_date_sk = inv_date_sk
  WHERE d_year = 1999 GROUP BY ALL)
SELECT june.w_city, june.item, june.peak, july.peak
FROM monthly june JOIN monthly july USING (w_city, item)
WHERE june.month = 6 AND july.month = 7 AND june.spread > 2.5 * july.spread AND june.peak > 990
ORDER BY ALL;

-- A CTE of two channels by customer, read four times
WITH spending AS (
  SELECT 'shop' AS channel, c_customer_id AS id, c_last_name, c_email_address, c_birth_country, d_year, sum(ss_net_paid) AS paid
  FROM store_sales JOIN customer ON c_customer_sk = ss_customer_sk JOIN date_dim ON d_date_sk = ss_sold_date_sk GROUP BY ALL
  UNION ALL
  SELECT 'post', c_customer_id, c_last_name, c_email_address, c_birth_country, d_year, sum(cs_net_paid)
  FROM catalog_sales JOIN customer ON c_customer_sk = cs_ship_customer_sk JOIN date_dim ON d_date_sk = cs_sold_date_sk GROUP BY ALL)
SELECT a.id, a.c_last_name, a.c_email_address, b.paid - a.paid AS shop_change, d.paid - c.paid AS post_change
FROM spending a JOIN spending b USING (id) JOIN spending c USING (id) JOIN spending d USING (id)
WHERE a.channel = 'shop' AND a.d_year = 1999 AND b.channel = 'shop' AND b.d_year = 2000
  AND c.channel = 'post' AND c.d_year = 1999 AND d.channel = 'post' AND d.d_year = 2000 AND b.paid < a.paid AND d.paid > c.paid
ORDER BY a.id;

-- ROLLUP of stock over four text columns
SELECT i_category, i_manufact, i_color, i_item_id, avg(inv_quantity_on_hand) AS stock, count(*) AS counts
FROM inventory JOIN item ON i_item_sk = inv_item_sk JOIN date_dim ON d_date_sk = inv_date_sk
WHERE d_year = 2002
GROUP BY ROLLUP (i_category, i_manufact, i_color, i_item_id)
ORDER BY ALL;

-- CUBE of sales, ranked
SELECT * FROM (
  SELECT i_class, s_store_name, d_moy, grouping(i_class, s_store_name, d_moy) AS level, sum(ss_net_profit) AS profit,
    rank() OVER (PARTITION BY grouping(i_class, s_store_name, d_moy) ORDER BY sum(ss_net_profit)) AS place
  FROM store_sales JOIN item ON i_item_sk = ss_item_sk JOIN store ON s_store_sk = ss_store_sk JOIN date_dim ON d_date_sk = ss_sold_date_sk
  WHERE d_year IN (1998, 1999) GROUP BY CUBE (i_class, s_store_name, d_moy))
WHERE place <= 20 ORDER BY ALL;

-- A few items, six weeks and two fact tables
SELECT DISTINCT i_item_id, i_product_name
FROM web_sales, inventory, item, date_dim
WHERE ws_item_sk = i_item_sk AND inv_item_sk = i_item_sk AND inv_date_sk = d_date_sk
  AND d_date BETWEEN DATE '2001-09-03' AND DATE '2001-10-14' AND i_manager_id IN (12, 57) AND i_wholesale_cost > 20
  AND inv_quantity_on_hand BETWEEN 5 AND 250
ORDER BY ALL;

-- Sums by weekday over a union, against the week before
WITH orders AS (
  SELECT ss_sold_date_sk AS day, ss_net_paid AS paid FROM store_sales UNION ALL SELECT ws_sold_date_sk, ws_net_paid FROM web_sales),
weeks AS (
  SELECT d_week_seq AS week, sum(CASE WHEN d_day_name = 'Monday' THEN paid END) AS monday,
    sum(CASE WHEN d_day_name = 'Wednesday' THEN paid END) AS wednesday, sum(CASE WHEN d_day_name = 'Friday' THEN paid END) AS friday,
    sum(CASE WHEN d_weekend = 'Y' THEN paid END) AS weekend, sum(CASE WHEN d_holiday = 'Y' THEN paid END) AS holidays
  FROM orders JOIN date_dim ON d_date_sk = day GROUP BY week)
SELECT b.week, b.monday - a.monday, b.wednesday - a.wednesday, b.friday - a.friday, b.weekend - a.weekend, b.holidays
FROM weeks a JOIN weeks b ON b.week = a.week + 1 ORDER BY b.week;

-- A week chosen by a scalar subquery
SELECT ca_county, count(*) AS sales, sum(ss_quantity) AS pieces
FROM store_sales, customer, customer_address, date_dim
WHERE c_customer_sk = ss_customer_sk AND ca_address_sk = c_current_addr_sk AND d_date_sk = ss_sold_date_sk
  AND d_week_seq = (SELECT d_week_seq FROM date_dim WHERE d_date = DATE '1999-12-20')
GROUP BY ALL ORDER BY ALL;

-- An outer join under an inner one
SELECT r_reason_desc, cs_warehouse_sk, sum(cs_net_paid - cr_refunded_cash) AS kept
FROM catalog_sales LEFT JOIN catalog_returns ON cr_order_number = cs_order_number AND cr_item_sk = cs_item_sk
  JOIN reason ON r_reason_sk = cr_reason_sk
WHERE r_reason_desc LIKE 'Did not%' GROUP BY ALL ORDER BY ALL;

-- A star with four filtered dimensions
SELECT i_brand, t_hour, sum(ss_ext_sales_price) AS revenue
FROM store_sales, date_dim, time_dim, item, household_demographics
WHERE d_date_sk = ss_sold_date_sk AND t_time_sk = ss_sold_time_sk AND i_item_sk = ss_item_sk AND hd_demo_sk = ss_hdemo_sk
  AND d_year = 2002 AND d_moy = 3 AND t_hour < 13 AND i_category = 'Music' AND hd_vehicle_count > 0
GROUP BY ALL ORDER BY ALL;

-- Groups of about one row, under a window
SELECT day, count(*) AS records FROM (
  SELECT d_date AS day, sum(ss_quantity) AS pieces, max(sum(ss_quantity)) OVER (PARTITION BY ss_item_sk ORDER BY d_date) AS best
  FROM store_sales JOIN date_dim ON d_date_sk = ss_sold_date_sk WHERE d_year = 2001 GROUP BY ss_item_sk, d_date)
WHERE pieces = best GROUP BY day ORDER BY day;
