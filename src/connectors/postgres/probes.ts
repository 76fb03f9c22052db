import type { Bench } from '../../doctor/bench.js';
import { needing, type Probe } from '../../doctor/probe.js';
import { publishingProbes } from '../../doctor/publishing.js';
import { rightsProbes, SCHEMA_RIGHTS } from '../../doctor/rights.js';
import { tlsProbe, versionProbe } from '../../doctor/server.js';
import { valueProbes } from '../../doctor/values.js';

export const probes: Probe<Bench>[] = [
  tlsProbe('sslmode=verify-full', (bench) =>
    bench.value('SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()'),
  ),
  versionProbe("SELECT 'PostgreSQL ' || current_setting('server_version')"),
  ...rightsProbes(),
  ...needing(SCHEMA_RIGHTS, [...valueProbes, ...publishingProbes]),
];
