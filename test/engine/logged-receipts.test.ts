// A load of one chunk has no table of receipts: its receipt is an entry of the log.
import { describe, expect, test } from 'vitest';
import { copy, resume } from '../../src/app/index.js';
import { createTable, proxyTo, usePostgres, useVertica } from '../support/databases.js';
import { copied, sleep, startCli } from '../support/run.js';
import { fresh, scratchFile, scratchPath } from '../support/scratch.js';

const [postgres, vertica] = [usePostgres(), useVertica()];
const isReceipt = (sql) => /^INSERT INTO \S*bulkhaul_log.*"kind":"receipt"/s.test(sql);

describe.each([postgres, vertica])('on $kind', (database) => {
  // The claim's comes first, except on Vertica, where CREATE TABLE commits that.
  const chunkCommit = { on: /^COMMIT/, skip: database === vertica ? 0 : 1, action: 'drop' } as const;

  async function setting() {
    const into = await createTable(database, fresh(), 'id INT', ['1']);
    const proxy = await proxyTo(database);
    const options = { source: scratchFile('id\n2\n3\n'), target: proxy.url, into, mode: 'append' };
    const ids = async () => (await database.sql(`SELECT id FROM ${into} ORDER BY id`)).join();
    return { proxy, options, ids, receiptsSent: () => proxy.statements.filter(isReceipt).length };
  }

  /** Gives what `resume` needs. */
  async function killed({ proxy, options: { source, target, into } }, atReply) {
    const state = scratchPath();
    const args = ['copy', source, 'env:TARGET', '--into', into, '--mode', 'append', '--state', state];
    const { reached } = proxy.fault({ ...chunkCommit, atReply });
    const { child, done } = startCli(args, { env: { TARGET: target } });
    reached.then(() => child.kill('SIGKILL'));
    expect((await done).code).toBeNull();
    expect(proxy.statements.at(-2)).toSatisfy(isReceipt);
    return { state, target };
  }

  test.each([true, false])('a kill at the commit is resumed (committed: %s)', async (committed) => {
    const given = await setting();
    const saved = await killed(given, committed);
    expect(await database.stagingTables()).toHaveLength(1);
    expect((await resume(saved, { sleep })).error).toBeNull();
    expect([await given.ids(), given.receiptsSent()]).toEqual(['1,2,3', committed ? 1 : 2]);
    expect(await database.stagingTables()).toEqual([]);
  });

  test('a lost reply to the commit does not load the chunk again', async () => {
    const { proxy, options, ids, receiptsSent } = await setting();
    const { reached } = proxy.fault({ ...chunkCommit, atReply: true });
    await Promise.all([copied(options), reached]);
    expect([await ids(), receiptsSent()]).toEqual(['1,2,3', 1]);
  });

  test('a receipt counts for nothing once a rival has claimed the table', async () => {
    const given = await setting();
    const saved = await killed(given, true);
    const rival = await copy({ ...given.options, source: scratchFile('id\nfour\n') }, { sleep });
    expect([rival.status, await database.stagingTables()]).toEqual(['failed', []]);
    expect((await resume(saved, { sleep })).error).toBeNull();
    expect([await given.ids(), given.receiptsSent()]).toEqual(['1,2,3', 2]);
  });
});
