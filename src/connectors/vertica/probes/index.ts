import type { ServerAddress } from '../../../core/address.js';
import type { Bench } from '../../../doctor/bench.js';
import { needing, type Probe } from '../../../doctor/probe.js';
import { publishingProbes } from '../../../doctor/publishing.js';
import { rightsProbes, SCHEMA_RIGHTS } from '../../../doctor/rights.js';
import { valueProbes } from '../../../doctor/values.js';
import { clusterProbes } from './cluster.js';
import { flexProbes } from './flex.js';
import { loadingProbes } from './loading.js';
import { questions } from './questions.js';
import { readingProbes } from './reading.js';
import { serverSideProbes } from './server-side.js';
import { tableProbes } from './tables.js';

export function probesFor(address: ServerAddress): Probe<Bench>[] {
  const inScratch = [
    ...valueProbes,
    ...loadingProbes,
    ...readingProbes,
    ...tableProbes,
    ...publishingProbes,
    ...serverSideProbes,
    ...flexProbes(address),
  ];
  return [...clusterProbes(address), ...rightsProbes, ...needing(SCHEMA_RIGHTS, [...inScratch, ...questions])];
}
