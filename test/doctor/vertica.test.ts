import { afterEach, describe, expect, test } from 'vitest';
import { doctor } from '../../src/app/doctor.js';
import { useVertica } from '../support/databases.js';
import { startCli } from '../support/run.js';
import { checkOf, idsWith, tablesOf } from './reports.js';

const examine = (database) => doctor({ address: database.url, workSchema: database.schema });

describe('version 9.2', () => {
  const vertica = useVertica({ version: '9.2' });

  test('passes, with its load keywords', async () => {
    const report = await examine(vertica);
    expect(idsWith(report, 'fail')).toEqual([]);
    expect(checkOf(report, 'load-methods').result).toBe('pass');
    expect(await tablesOf(vertica)).toEqual([]);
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
