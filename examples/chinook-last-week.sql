SELECT DATE '${date}' AS report_date, billing_country AS country, SUM(total)::numeric(12, 2) AS total
FROM invoice
WHERE invoice_date >= '${date-7d}' AND invoice_date < '${date}'
GROUP BY billing_country
