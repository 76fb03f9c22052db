// The command `npm run vertica:sim`. It prints the URL on stderr, and then `ready` on stdout.
//
// The vendor's tests
//
// The integration tests of vertica-python 1.4.0 (https://github.com/vertica/vertica-python, commit 1395e62) are
// written for a real server. Of the 64 that bear on loading and reading, 53 pass unmodified on the simulator as
// version 24.4. They are run by hand from a checkout of that project, and are no part of `npm test`.
//
//   npm run vertica:sim -- --port 5433 --user dbadmin --password pw --fault '{"on": "cross join", "action": "stall"}'
//   # In vertica_python/tests/integration_tests, with pytest, pytest-timeout, python-dateutil and parameterized:
//   VP_TEST_HOST=127.0.0.1 VP_TEST_USER=dbadmin VP_TEST_PASSWORD=pw pytest FILE::CLASS::TEST
//
// The fault serves one cancel test, whose query is slow only on a real server's larger system tables. Tests are taken
// from their own classes, not from the generated PrepStmt twins.
//
//   Area              Pass     Tests, without `test_`
//   COPY LOCAL        9 of 10  copy_local_*, disabled_copy_local
//   COPY STDIN        8 of 8   copy_null, copy_with_{string,file,closed_file,data_in_buffer},
//                              copy_multiple_statements, cmd_after_*
//   Encoding          4 of 4   executemany, executemany_{utf8,null,autocommit}
//   Transactions      8 of 8   multi_inserts_and_transaction, {conn,inline}_commit, delete, update,
//                              nextset_with_delete, autocommit_*
//   Errors            6 of 6   test_errors.py, query_errors, nextset_with_error*
//   Cancel            2 of 2   connection_cancel_{running,returned}_query
//   Transfer formats  9 of 12  test_transfer_format.py
//   Types             7 of 7   {datetime,binary}_types, uuid_type, udtype, disable_sqldata_converter,
//                              column_description, decimal_query
//   Bound values      0 of 7   bind_*
//
// The failures do not concern bulkhaul:
// - The seven bind_* need prepared statements, and bulkhaul sends only simple queries. All seven pass when their
//   values are sent as literals.
// - {array,set,row}_type: bulkhaul refuses a table's complex columns, and never asks the server for complex types.
// - copy_local_rejected_as_table: bulkhaul sets rejects aside itself and loads with ABORT ON ERROR, so it uses no
//   reject table.
import { parseArgs } from 'node:util';
import { type FaultOptions, type Quirk, startVertica } from './index.js';
import type { VersionName } from './versions.js';

function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^\d+$/.test(text)) throw new Error(`--${flag} needs a whole number, not "${text}"`);
  return text === undefined ? undefined : Number(text);
}

/** The options of `fault()` as JSON, with `on` as the source of a case-insensitive pattern and `frames` in hex. */
function parseFault(json: string): FaultOptions {
  const { on, frames, ...rest } = JSON.parse(json);
  if (typeof on !== 'string') throw new Error('--fault needs "on", a pattern for the statement');
  return { ...rest, on: new RegExp(on, 'i'), frames: frames && Buffer.from(frames, 'hex') };
}

try {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: {
      port: text,
      version: text,
      nodes: text,
      user: text,
      password: text,
      database: text,
      'wos-bytes': text,
      quirk: { type: 'string', multiple: true },
      fault: { type: 'string', multiple: true },
    },
  });
  const simulator = await startVertica({
    port: wholeNumber('port', values.port),
    version: values.version as VersionName | undefined,
    nodes: wholeNumber('nodes', values.nodes),
    quirks: values.quirk as Quirk[] | undefined,
    user: values.user,
    password: values.password,
    database: values.database,
    wosBytes: wholeNumber('wos-bytes', values['wos-bytes']),
  });
  for (const fault of values.fault ?? []) simulator.fault(parseFault(fault));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => simulator.close().then(() => process.exit(0)));
  console.error(simulator.url);
  console.log('ready');
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(2);
}
