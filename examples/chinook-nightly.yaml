# yaml-language-server: $schema=../job.schema.json
# Each night, the Chinook music shop's PostgreSQL tables are shaped, checked and loaded into a warehouse.
source: ${SHOP_URL}
target: ${WAREHOUSE_URL}
schedule: { cron: "0 2 * * *", timezone: Europe/Paris }
retry: { times: 2, after: 10m }
on_success: ${HEARTBEAT_URL}
on_failure: ${ALERT_URL}
vars: { schema: dw }
defaults: { on_new_column: add }
tables:
  genres: # Small enough to replace.
    table: genre
    into: ${schema}.genre
    mode: replace
    unknown_member: { genre_id: 0, name: Unknown }
    min_rows: 10
  customers: # A new version whenever a customer moves. No address or e-mail reaches the warehouse.
    table: customer
    into: ${schema}.customer
    mode: history
    key: customer_id
    track: [city, country]
    delete_missing: true
    derive: { full_name: first_name || ' ' || last_name }
    exclude_columns: [first_name, last_name, address, phone, fax]
    hash: email
    not_null: country
    unique: email
  tracks: # Only the rows that have changed are read. One that is withdrawn stays, with its _deleted_at.
    table: track
    into: ${schema}.track
    changes: true
    delete_missing: true
    soft_delete: true
    fill_nulls: { genre_id: 0 }
    type: { bytes: bigint }
    audit: true
    max_growth: 20%
    after: genres
  invoices:
    table: invoice
    into: ${schema}.invoice
    mode: merge
    key: invoice_id
    cursor: invoice_date
    exclude_columns: billing_*
    check: total >= 0
    audit: true
    after: customers
  every_invoice_has_a_customer:
    assert: SELECT invoice_id FROM ${schema}.invoice WHERE customer_id NOT IN (SELECT customer_id FROM ${schema}.customer)
    after: invoices
  last_week: # Running a night again replaces that night's rows.
    sql_file: chinook-last-week.sql
    into: ${schema}.last_week
    mode: replace-slice
    where: report_date = '${date}'
    allow_empty: true
    after: every_invoice_has_a_customer
