import { optionalRow } from '../../../database/database.js';
import type { Bench } from '../../../database/probes/bench.js';
import { needing, type Probe } from '../../../database/probes/probe.js';
import { publishingProbes } from '../../../database/probes/publishing.js';
import { rightsProbes, SCHEMA_RIGHTS } from '../../../database/probes/rights.js';
import { valueProbes } from '../../../database/probes/values.js';
import { sqlFile } from '../../../database/sql/quoting.js';
import type { ServerAddress } from '../../../spi/address.js';
import { clusterProbes } from './cluster.js';
import { commitOrderProbes, commitOrderQuestions, identityProbes } from './commit-order.js';
import { designProbes } from './design.js';
import { flexProbes } from './flex.js';
import { handOverProbes, handOverQuestions } from './hand-over.js';
import { loadingProbes } from './loading.js';
import { nameProbes, pathProbes } from './names.js';
import { questions } from './questions.js';
import { policyProbe, policyQuestion, readingProbes } from './reading.js';
import { serverSideProbes } from './server-side.js';
import { localeProbes, sessionProbes } from './sessions.js';
import { statementProbes } from './statements.js';
import { tableProbes } from './tables.js';

async function lacksUsage(bench: Bench, schema: string): Promise<boolean> {
  return (await optionalRow(await bench.session(), sqlFile('vertica/unusable.sql', { schema }))).length > 0;
}

export function probesFor(address: ServerAddress): Probe<Bench>[] {
  const inScratch = [
    ...nameProbes,
    ...localeProbes,
    ...valueProbes,
    ...loadingProbes,
    ...readingProbes,
    ...commitOrderProbes,
    ...tableProbes,
    ...designProbes,
    ...handOverProbes,
    ...statementProbes,
    policyProbe,
    ...publishingProbes,
    ...serverSideProbes,
    ...flexProbes(address),
  ];
  return [
    ...clusterProbes(address),
    ...sessionProbes,
    ...pathProbes,
    ...identityProbes,
    ...rightsProbes(lacksUsage),
    policyQuestion,
    ...needing(SCHEMA_RIGHTS, [...inScratch, ...questions, ...handOverQuestions, ...commitOrderQuestions]),
  ];
}
