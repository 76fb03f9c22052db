-- The benchmark's table: twelve mixed columns, about 167 bytes a row as CSV. It needs -v rows=N.
SELECT setseed(0.42);
CREATE TABLE sales (
  id bigint NOT NULL, customer_id integer, product_id integer, sold_on date, updated_at timestamptz, quantity integer,
  amount numeric(12, 2), ratio double precision, returned boolean, channel varchar(10), token varchar(32), note varchar(80)
);
INSERT INTO sales
SELECT n, random() * 200000, random() * 60000, date '2020-01-01' + (random() * 2000)::int,
       timestamptz '2020-01-01 00:00:00+00' + random() * interval '2000 days', 1 + random() * 20, random() * 10000,
       random(), random() < 0.1, (ARRAY['web', 'store', 'phone', 'partner'])[1 + (random() * 3)::int], md5(n::text),
       CASE WHEN random() < 0.1 THEN NULL
            WHEN random() < 0.05 THEN 'said "fine", then left'
            ELSE format('order %s shipped from depot %s', n, (random() * 50)::int) END
FROM generate_series(1, :rows) AS n;
ALTER TABLE sales ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE) sales;
