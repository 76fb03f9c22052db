-- A small retail data set, made up by DuckDB. The same on every run.
CREATE TABLE stores AS
SELECT i::INTEGER AS id,
       ['Zürich', 'São Paulo', 'Kraków', '東京', 'Portland, OR'][1 + i % 5] || ' ' || i AS name,
       DATE '2015-01-01' + (i * 53)::INTEGER AS opened_on
FROM range(1, 41) AS t (i);

CREATE TABLE sales AS
SELECT i AS id,
       (1 + hash(i, 'store') % 40)::INTEGER AS store_id,
       (1 + hash(i, 'product') % 5000)::INTEGER AS product_id,
       TIMESTAMP '2025-01-01' + to_microseconds((hash(i, 'time') % 31536000000000)::BIGINT) AS sold_at,
       (1 + hash(i, 'quantity') % 9)::SMALLINT AS quantity,
       (hash(i, 'amount') % 50000 * 0.01)::DECIMAL(10, 2) AS amount,
       hash(i, 'returned') % 20 = 0 AS returned,
       [NULL, '', 'gift', 'said "fine", then left'][(1 + hash(i, 'note') % 4)::INTEGER] AS note
FROM range(1, 500001) AS t (i);
