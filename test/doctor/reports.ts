export const idsWith = (report, result) => report.checks.filter((check) => check.result === result).map(({ id }) => id);
export const checkOf = (report, id) => report.checks.find((check) => check.id === id);

/** Vertica's views too, since only its probes make any. */
export async function tablesOf(database) {
  const queries = [database.tablesSql];
  if (database.kind === 'vertica') queries.push(database.tablesSql.replace('v_catalog.tables', 'v_catalog.views'));
  return (await Promise.all(queries.map((sql) => database.sql(sql)))).flat(2).sort();
}
