import { afterEach, describe, expect, test } from 'vitest';
import { doctor } from '../../src/app/doctor.js';
import { createTable, useVertica } from '../support/databases.js';
import { cli, startCli } from '../support/run.js';
import { checkOf, idsWith, tablesOf } from './reports.js';

const examine = (database) => doctor({ address: database.url, workSchema: database.schema });

// These have a simulator each and run together, since each examination spends a second waiting for a lock.
describe.concurrent('version 9.2', () => {
  const vertica = useVertica({ version: '9.2' });

  test('passes, with its load keywords', async () => {
    const report = await examine(vertica);
    expect(idsWith(report, 'fail')).toEqual([]);
    expect(checkOf(report, 'load-methods').result).toBe('pass');
    expect(await tablesOf(vertica)).toEqual([]);
  });
});

// Each quirk, with the checks that notice it. Those of one group share no check, so none can hide behind another.
describe.concurrent.each([
  {
    'quoted-empty-is-null': ['empty-string'],
    'empty-hex-is-null': ['empty-binary'],
    'cuts-despite-enforcelength': ['enforcelength'],
    'trims-enclosed-whitespace': ['whitespace'],
    'float-binary-rounded': ['floats', 'insert'],
    'hash-can-be-negative': ['hash-chunks'],
    'epoch-ignored-in-subquery': ['epoch-subquery'],
    'epoch-ignored-in-create-as': ['epoch-create'],
    'commits-despite-no-commit': ['no-commit', 'savepoints'],
    // Loads do not depend on these.
    'first-loads-collide': [],
    'key-projection-blocks-drop': [],
  },
  {
    'skips-despite-abort-on-error': [
      'abort-on-error',
      'enforcelength',
      'not-null',
      'flex-repeated-key',
      'csv-bad-rows',
    ],
    'rename-changes-table-id': ['rename'],
    'keys-not-enforced': ['enforced-keys', 'layout'],
    'null-safe-equals-not-correlated': [],
    'policies-not-exported': ['access-policies'],
    'gzip-unsupported': ['gzip'],
    'locale-stays-in-transaction': ['locale'],
    'epoch-of-statement': ['epoch-late-commit'],
    // These only warn.
    'key-update-refused': [],
    'many-rows-refused': [],
    'epoch-refused-within': [],
    // No load sends a keyword to this version.
    'load-keyword-refused': [],
  },
])('a server that breaks assumptions (%#)', (noticed) => {
  const vertica = useVertica({ quirks: Object.keys(noticed) });

  test('fails just their checks, and keeps no table', async () => {
    const report = await examine(vertica);
    expect(report.status).toBe('failed');
    expect(idsWith(report, 'fail').sort()).toEqual(Object.values(noticed).flat().sort());
    const warns = 'key-update-refused' in noticed;
    for (const id of ['update-keys', 'insert-size', 'epoch-export'])
      expect(checkOf(report, id).result, id).toBe(warns ? 'warn' : 'pass');
    expect(checkOf(report, 'epoch-insert').result).toBe(warns ? 'skip' : 'pass');
    expect(checkOf(report, 'load-keywords').detail).toMatch(
      'load-keyword-refused' in noticed ? /^refused/ : /^accepted/,
    );
    expect(await tablesOf(vertica)).toEqual([]);
  });
});

describe.concurrent('version 9.2 without its load keywords', () => {
  const vertica = useVertica({ version: '9.2', quirks: ['load-keyword-refused'] });

  test('fails, and says what follows', async () => {
    const { code, stdout } = await cli(['doctor', vertica.url]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^FAIL +load-methods .*\n +Syntax error.*\n +Loads by those methods fail/m);
    expect(stdout).toMatch(/^pass +insert /m);
  });
});

describe.concurrent('a cluster with a node down, an expired epoch and no flex package', () => {
  const vertica = useVertica({ nodes: 3 });

  test('passes with warnings', async () => {
    const { simulator } = vertica;
    await simulator.stopNode(2);
    await createTable(vertica, 'older', 'id INT', ['1', '2']);
    simulator.advanceAhm();
    const error = { code: '42883', message: 'Function FJSONPARSER() does not exist' };
    simulator.fault({ on: /PARSER/, action: 'fail', error, times: Infinity });
    const report = await examine(vertica);
    expect(report.status).toBe('passed');
    expect(checkOf(report, 'nodes')).toMatchObject({ result: 'warn', detail: expect.stringContaining('3 is DOWN') });
    expect(idsWith(report, 'pass')).toEqual(expect.arrayContaining(['spread', 'labels', 'expired-epoch']));
    expect(checkOf(report, 'flex-package').result).toBe('warn');
    expect(new Set(report.checks.map(({ id }) => id)).size).toBe(report.checks.length);
    expect(idsWith(report, 'skip')).toEqual(expect.arrayContaining(['flex-json', 'csv', 'other-cluster']));
  });
});

describe('when things go wrong', () => {
  const vertica = useVertica({});
  afterEach(() => vertica.simulator.clearFaults());

  test.each([/^CREATE TABLE/, /^COPY/])('SIGINT during %s leaves no table', async (on) => {
    const fault = vertica.simulator.fault({ on, action: 'stall', skip: 1 });
    const { child, done } = startCli(['doctor', vertica.url, '--work-schema', vertica.schema, '--json']);
    await fault.reached;
    child.kill('SIGINT');
    // A stalled COPY is cancelled. A CREATE is waited for.
    if (on.test('CREATE TABLE')) setTimeout(() => fault.release(), 200);
    const { code, stdout } = await done;
    expect([code, JSON.parse(stdout).status]).toEqual([130, 'interrupted']);
    expect(await tablesOf(vertica)).toEqual([]);
  });

  test('a lost connection fails its probe alone, and a table that cannot be dropped is named', async () => {
    const error = { code: '55V03', message: 'Locking failure' };
    vertica.simulator.fault({ on: /^COPY/, action: 'drop', afterBytes: 1 });
    vertica.simulator.fault({ on: /^DROP VIEW/, action: 'fail', error, times: 2 });
    vertica.simulator.fault({ on: /^SELECT HASH\(NULL/, action: 'fail', error });
    const report = await examine(vertica);
    expect(idsWith(report, 'fail')).toEqual(['text', 'cleanup']);
    expect(checkOf(report, 'hash-null')).toMatchObject({ result: 'skip', detail: 'Locking failure' });
    expect(await tablesOf(vertica)).toHaveLength(1);
    await vertica.sql(...checkOf(report, 'cleanup').fix);
    expect(await tablesOf(vertica)).toEqual([]);
  });
});
