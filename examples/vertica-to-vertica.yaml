# yaml-language-server: $schema=../job.schema.json
# Keeps a second cluster's copy of a schema. The large table goes from cluster to cluster, and only its new rows.
source: ${PRODUCTION_URL}
target: ${STANDBY_URL}
schedule: { cron: "30 4 * * *", timezone: UTC }
tables:
  orders:
    table: dw.orders
    method: server
    mode: merge
    key: [id]
    cursor: updated_at
  others: { table: dw.*, mode: replace, verify: true }
