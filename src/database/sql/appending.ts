// The statements that tell an append's new rows from those that the target has. They are the same on every database.
import type { Column } from '../../core/columns.js';
import type { TargetDialect } from './dialect.js';
import { comparable, contentOf } from './keyed.js';
import { nameList } from './quoting.js';

/** Each is what follows FROM. */
export interface Sides {
  target: string;
  staging: string;
}

function together({ target, staging }: Sides, columns: Column[]): string {
  const names = nameList(columns);
  return `(SELECT ${names}, 1 AS bulkhaul_old FROM ${target} UNION ALL SELECT ${names}, 0 FROM ${staging}) AS together`;
}

/**
 * The staged rows less the target's, as multisets. Among equal rows the target's are numbered first, so with n of
 * them, the staged ones numbered up to 2n are the ones it already has. A row that is alone with its value of `cursor`
 * on both sides is one that the target has, however it differs.
 */
export function newRows(sides: Sides, columns: Column[], dialect: TargetDialect, cursor?: Column): string {
  const names = nameList(columns);
  const equal = `PARTITION BY ${comparable(contentOf(columns), dialect).join(', ')}`;
  const tied = cursor && `OVER (PARTITION BY ${nameList([cursor])})`;
  const paired = tied
    ? `CASE WHEN COUNT(${nameList([cursor])}) ${tied} = 2 AND SUM(bulkhaul_old) ${tied} = 1 THEN 1 ELSE 0 END`
    : '0';
  return `SELECT ${names} FROM (SELECT ${names}, ${paired} AS bulkhaul_paired,
      ROW_NUMBER() OVER (${equal} ORDER BY bulkhaul_old DESC) AS bulkhaul_place,
      SUM(bulkhaul_old) OVER (${equal}) AS bulkhaul_had
    FROM ${together(sides, columns)}) AS numbered WHERE bulkhaul_place > 2 * bulkhaul_had AND bulkhaul_paired = 0`;
}

/**
 * The values of `identity` under which each side has a row that the other lacks: one row that has changed, or two
 * different rows. `bulkhaul_rows` counts the rows of both sides under it.
 */
export function differingRows(sides: Sides, columns: Column[], identity: Column[], dialect: TargetDialect): string {
  const names = nameList(identity);
  const groups = new Set([...comparable(columns, dialect), ...identity.map((column) => nameList([column]))]);
  const copies = `SELECT ${names}, COUNT(*) AS bulkhaul_copies, 2 * SUM(bulkhaul_old) - COUNT(*) AS bulkhaul_excess
    FROM ${together(sides, columns)} GROUP BY ${[...groups].join(', ')}`;
  return `(SELECT ${names}, SUM(bulkhaul_copies) AS bulkhaul_rows FROM (${copies}) AS copies GROUP BY ${names}
    HAVING MAX(bulkhaul_excess) > 0 AND MIN(bulkhaul_excess) < 0) AS differing`;
}

/** Gives a row for each content that both sides have. */
export function equalRows(sides: Sides, columns: Column[], dialect: TargetDialect): string {
  return `SELECT 1 FROM ${together(sides, columns)} GROUP BY ${comparable(columns, dialect).join(', ')}
    HAVING MIN(bulkhaul_old) < MAX(bulkhaul_old)`;
}
