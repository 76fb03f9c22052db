const HINTED = /^((?:AT EPOCH \d+ )?(?:SELECT|INSERT|UPDATE|DELETE|MERGE)) (?:\/\*\+(DIRECT)\*\/ )?(?!\s*(?:\/\*|--))/;

/** The run's name in `query_requests.request_label`. A query of the user's that starts with a hint keeps its own. */
export function withLabel(sql: string, run: string | undefined): string {
  if (!run) return sql;
  const label = `LABEL(bulkhaul_${run.replace(/\W/g, '_')})`;
  return sql.replace(HINTED, (_, start, direct) => `${start} /*+${direct ? `${direct}, ` : ''}${label}*/ `);
}
