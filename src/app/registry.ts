// The one place that lists what implements each role. A new one is a line here.

import { DUCKDB } from '../connectors/duckdb/file-view.js';
import { duckdb } from '../connectors/duckdb/index.js';
import { files, objectStores } from '../connectors/files/index.js';
import { mysql } from '../connectors/mysql/index.js';
import { postgres } from '../connectors/postgres/index.js';
import { rows } from '../connectors/rows/index.js';
import { snowflake } from '../connectors/snowflake/index.js';
import { vertica } from '../connectors/vertica/index.js';
import { importOptional } from '../core/errors.js';
import { inline } from '../executors/inline.js';
import { threads } from '../executors/threads.js';
import { workers } from '../executors/workers/index.js';
import { csv } from '../formats/csv/index.js';
import { jsonDocuments, jsonLines } from '../formats/json/index.js';
import { parquet } from '../formats/parquet/index.js';
import { workbookOver } from '../formats/workbook/index.js';
import { append } from '../modes/append.js';
import { create } from '../modes/create.js';
import { deleteKeys } from '../modes/delete-keys.js';
import { history } from '../modes/history.js';
import { merge } from '../modes/merge.js';
import { replace, replaceSlice } from '../modes/replace.js';
import { update } from '../modes/update.js';
import type { Declaring, Given, OptionSet } from '../spi/option.js';
import type { GivenOptions } from '../spi/options.js';
import { register } from '../spi/registry.js';
import { audit } from '../transforms/audit.js';
import { checkValues } from '../transforms/check-values.js';
import { deriveWith } from '../transforms/derive.js';
import { fillNulls } from '../transforms/fill-nulls.js';
import { hash } from '../transforms/hash/index.js';
import { renaming } from '../transforms/rename.js';
import { unknownMember } from '../transforms/unknown-member.js';

const derive = deriveWith(
  async () => (await importOptional(DUCKDB, () => import('../connectors/duckdb/derived-source.js'))).derivingSource,
);

const BUILT_IN = {
  connectors: [vertica, postgres, mysql, snowflake, duckdb, files, ...objectStores, rows],
  modes: [create, append, replace, replaceSlice, merge, history, update, deleteKeys],
  /** In the order in which rows meet them. */
  transforms: [derive, hash, renaming, audit, checkValues, fillNulls, unknownMember],
  formats: [csv, parquet, jsonLines, jsonDocuments, workbookOver(csv)],
  /** In the order in which they are asked. */
  executors: [workers, threads, inline],
} as const;

register(BUILT_IN);

type Role = (typeof BUILT_IN)[keyof typeof BUILT_IN][number];
type SetOf<Of> = Of extends { options: infer Own } ? Own : Of extends Declaring<infer Set> ? Set : never;
type Taking<Set> = Set extends OptionSet ? (given: Given<Set>) => void : never;
type ModeName = (typeof BUILT_IN.modes)[number]['name'];

/** A union of functions takes only what each of them takes, and so gives the options of all the roles together. */
type RoleOptions = Taking<SetOf<Role>> extends (given: infer All) => void ? All : never;

/** The flags of `copy`, in camel case. */
export type CopyOptions = GivenOptions & RoleOptions & { mode?: ModeName | undefined };
