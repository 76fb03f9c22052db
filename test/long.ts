// The tests that a bare `npm test` leaves to `npm run test:all`, so that CI stays short. Each is either a repeat, on
// one more database or with more data, of a test that stays, or it spends many seconds on one rare case.
import { beforeEach } from 'vitest';

/** By file, a pattern for the full names of its long tests. */
const LONG = {
  'connectors/chinook': /comes back equal|with no option/,
  'connectors/duckdb/data-files': /cut short or endless|a large input of 4/,
  'connectors/duckdb/duckdb': /gets the memory|several spool files/,
  'connectors/checks': /'snowflake'/,
  'connectors/evolving': /^in '(snowflake|duckdb)'.*(follows its source|someone else)/,
  'connectors/files/lake': /'duckdb'|'postgres'.*three nights|corrected to no rows.*'vertica'/,
  'connectors/files/segments': /worker threads take over/,
  'connectors/files/store-export': /'azure'.*(lost answers|killed)/,
  'connectors/files/types': /marvel|zipcodes|however far down|long start|'duckdb'/,
  'connectors/history': /a history of \{\}|^in '(snowflake|duckdb)'.*a history of/,
  'connectors/missing-columns': /widest of tables|'snowflake'/,
  'connectors/modes':
    /'snowflake'(?!.*(merge updates|replaces the rows of))|'duckdb'.*with a cursor|'vertica'.*(seeds and rewinds|every selection|equal rows|"append","key")/,
  'connectors/shrinking': /'(snowflake|duckdb)'/,
  'connectors/snowflake/doctor': /breaks assumptions/,
  'connectors/snowflake/faults': /lost its lease at \/\^PUT|share the cap|'drop-reply'|'after' \/\^COPY|_receipts/,
  'connectors/tables': /(duckdb|vertica).*several mebibytes|duckdb.*a failed load/,
  'connectors/vertica/peer-tls': /in old versions too/,
  'connectors/vertica/talend': /./,
  'connectors/within': /'vertica'.*valuesPerChunk|'duckdb'.*narrower/,
  'doctor/doctor': /weak user of 'vertica'/,
  'doctor/vertica': /without its load keywords|a node down/,
  'increments/changes': /'vertica'.*("history"|another load)/,
  'increments/cursors': /into '(snowflake|duckdb)'|(view|PROCESS)'.*with the cursor u|into 'vertica'.*own: false/,
  'increments/exports':
    /more rows than fit|a worker in another|outlasts 503|'s3'.*without a key|by the next load|history [23] /,
  'job/init': /the job for '(postgres|duckdb|snowflake)'/,
  'job/operate': /on_failure is told once/,
  'job/moment': /a query is read past an ALTER|'vertica'.*on threads/,
  'job/run': /the examples of|'duckdb'.*placeholder|after SIGINT/,
  'plan/partition': /'(duckdb|mysql|vertica)'.*on a key of (?!BIGINT|VARCHAR)|'postgres'.*on a key of (DATE|DECIMAL)/,
  'executors/workers': /restarts empty|wakes after the publish/,
  'engine/faults': /fault (?!(1|3|8|13|15|19|23|28|29|36|38|40|42):)/,
  'engine/recovery': /'vertica'.*(a silent server|a second live run)/,
  'service/command': /stopped or killed with the service/,
  'files/stores': /more than 1,000 objects/,
  'verify/verify': /single rows among many/,
};

beforeEach(({ task, skip }) => {
  const file = task.file.name.replace(/^test\/|\.test\.ts$/g, '');
  skip(LONG[file]?.test(task.fullTestName) ?? false, 'long');
});
