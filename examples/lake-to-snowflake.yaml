# yaml-language-server: $schema=../job.schema.json
# Takes the last days' new and corrected files into a raw table, and merges the typed table from it.
target: ${SNOWFLAKE_URL}
schedule: { cron: "0 6 * * *", timezone: America/New_York }
tables:
  sales:
    source: ${LAKE}/sales/{yyyy}/{MM}/{dd}/sales_*.csv # LAKE is such as azure://acme/lake
    files_days: 3
    raw_table: raw.sales
    into: ods.sales
    key: [order_no]
    date_format: DD/MM/YYYY
    decimal_separator: ","
    warehouse: ${LOAD_WAREHOUSE}
