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
  'connectors/files/lake':
    /'duckdb'|'postgres'.*three nights|corrected to no rows.*'vertica'|newer day wins.*'vertica'/,
  'connectors/files/segments': /worker threads take over/,
  'connectors/files/store-export': /'azure'/,
  'connectors/files/types': /marvel|zipcodes|however far down|long start|'duckdb'/,
  'connectors/history': /a history of \{\}|^in 'duckdb'.*a history of|'snowflake'/,
  'connectors/missing-columns': /widest of tables|'snowflake'/,
  'connectors/modes':
    /'(snowflake|duckdb)'(?!.*(merge updates|replaces the rows of))|'vertica'.*(seeds and rewinds|every selection|equal rows|"append","key")/,
  'connectors/shrinking': /'(snowflake|duckdb)'/,
  'connectors/snowflake/doctor': /breaks assumptions/,
  'connectors/snowflake/faults':
    /share the cap|'drop-reply'|'after' \/\^COPY|_receipts|'after' \/RENAME|lost its lease/,
  'connectors/tables': /(duckdb|vertica).*several mebibytes|duckdb as a target/,
  'connectors/vertica/peer-tls': /in old versions too/,
  'connectors/within': /'vertica'.*valuesPerChunk|'duckdb'.*narrower/,
  'doctor/doctor': /weak user of 'vertica'/,
  'doctor/vertica': /a lost connection fails|without its load keywords|a node down|version 9\.2|assumptions \(1\)/,
  'increments/changes': /'vertica'.*("history"|another load)|'vertica'.*(derive|made anew)|'postgres'.*"history"/,
  'increments/cursors':
    /into '(snowflake|duckdb)'|(view|PROCESS)'.*with the cursor u|into 'vertica'.*own: false|Vertica table.*with the cursor u|from 'duckdb' a serial/,
  'increments/exports':
    /more rows than fit|outlasts 'reply'|history \+0 of|a worker in another|outlasts 503|'s3'.*without a key|by the next load|history [123] |in a store a load outlasts.*manifest/,
  'job/init': /the job for '(postgres|duckdb|snowflake)'/,
  'engine/lock-waits': /in a PostgreSQL source|in MySQL/,
  'job/operate': /on_failure is told once/,
  'job/moment': /a query is read past an ALTER|'vertica'.*on threads/,
  'job/run': /the examples of|'duckdb'.*placeholder|after SIGINT/,
  'plan/partition': /'(duckdb|mysql|vertica)'.*on a key of (?!BIGINT)|'postgres'.*on a key of (DATE|DECIMAL|TIMESTAMP)/,
  'executors/workers': /restarts empty|wakes after the publish/,
  'engine/faults': /fault (?!(1|3|8|13|15|23|38|40):)/,
  'engine/recovery': /'vertica'.*(a silent server|a second live run)/,
  'service/command': /stopped or killed with the service/,
  'files/stores': /more than 1,000 objects/,
  'verify/verify': /single rows among many/,
  'connectors/files/dumps': /last row of file 7/,
  'connectors/mysql/newest': /a wait for a lock/,
  'connectors/snowflake/lake': /three nights from Azure/,
  'connectors/vertica/costs': /many partitions is planned|under a tenth|each have every partition/,
  'connectors/vertica/hand-over': /hand-over-stays-open.*'(move-partitions|rename)'/,
  'connectors/vertica/sessions': /outlive the idle timeout/,
  'dashboard/pages': /dark phone/,
  'increments/histories': /history [346]:/,
  'job/nightly': /'(snowflake|duckdb)'/,
  'transforms/shape': /a large file in step/,
};

beforeEach(({ task, skip }) => {
  const file = task.file.name.replace(/^test\/|\.test\.ts$/g, '');
  skip(LONG[file]?.test(task.fullTestName) ?? false, 'long');
});
