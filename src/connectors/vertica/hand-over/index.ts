import { setTimeout as sleep } from 'node:timers/promises';
import { passingError } from '../../../core/errors.js';
import type { HandOvers } from '../../../database/column-store.js';
import { quoteName, quoteTable, quoteText, sqlFile } from '../../../database/sql/quoting.js';
import { endSessions } from '../claims.js';
import type { VerticaSession } from '../session.js';
import { hasLanded } from './evidence.js';
import { copyTable, movePartitions, swapPartitions } from './partitions.js';
import { isSmall, planPublishing } from './plan.js';
import { renameTwin } from './rename.js';

const LOOKS = 40;
const PAUSE_MS = 250;

export const handOver: HandOvers<VerticaSession> = {
  plan: planPublishing,
  isSmall,
  hasLanded,

  async createTwin(session, { target, staging }) {
    const [table, twin] = [quoteTable(target), quoteTable(staging)];
    const projections = `SELECT 1 FROM v_catalog.projections
      WHERE projection_schema = ${quoteText(target.schema)} AND anchor_table_name = ${quoteText(target.name)}`;
    // A table that was never loaded has no projection to copy, and both must have the same.
    if ((await session.query(projections)).length === 0)
      await session.execute(`INSERT INTO ${table} SELECT * FROM ${table} LIMIT 0`);
    await session.execute(`CREATE TABLE ${twin} LIKE ${table} INCLUDING PROJECTIONS EXCLUDE SCHEMA PRIVILEGES`);
    // An enabled key would make parallel loads wait for each other. The target's own key checks the rows.
    for (const [name] of await session.query(
      sqlFile('vertica/enabled-keys.sql', { schema: staging.schema, name: staging.name }),
    ))
      await session.execute(`ALTER TABLE ${twin} ALTER CONSTRAINT ${quoteName(String(name))} DISABLED`);
  },

  async prepare(session, parcel) {
    const { publishing, existing, columns } = parcel;
    // The twin would have NULL in it, and not its default.
    if (existing.columns.length !== columns.length)
      return "the table's columns have changed since the load was planned";
    if (publishing.by === 'rename') return renameTwin(session, parcel);
    if (publishing.by === 'swap-partitions') return swapPartitions(session, parcel);
    return (publishing.by === 'copy-table' ? copyTable : movePartitions)(session, parcel);
  },

  async awaitEnded(session, label) {
    for (let looks = 0; (await endSessions(session, label)) > 0; looks++) {
      if (looks === LOOKS)
        throw passingError(
          'target',
          'publish_unknown',
          `The session "${label.trim()}" may still be publishing, and does not end`,
          'Resume this run once that session has ended',
        );
      await sleep(Math.min(10 * 2 ** looks, PAUSE_MS));
    }
  },
};
