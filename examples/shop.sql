-- The made-up shop of the guides, for PostgreSQL: psql "$SHOP" -f shop.sql
CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, city text, email text);
INSERT INTO customers VALUES
  (1, 'Corner Bakery', 'Rome', 'bakery@example.com'),
  (2, 'Harbour Cafe', 'Oslo', 'cafe@example.com'),
  (3, 'Station Kiosk', 'Bern', 'kiosk@example.com');

CREATE TABLE orders (
  id integer PRIMARY KEY,
  customer_id integer REFERENCES customers,
  day date NOT NULL,
  amount numeric(10, 2) NOT NULL,
  updated_at timestamptz NOT NULL
);
INSERT INTO orders
SELECT n, 1 + n % 3, date '2025-03-01' + (n - 1) / 100, 5 + n % 90 + 0.25 * (n % 4),
       timestamptz '2025-03-01 00:00+00' + (n - 1) * interval '864 seconds'
FROM generate_series(1, 1200) AS n;
