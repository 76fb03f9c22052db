// The catalogue shows a user only what they have some right on. They see and close only their own sessions.
// It shows a schema in a namespace as `n1.s`. Vendor: CONSTRAINT_COLUMNS (25.2), PROJECTION_COLUMNS (24.4).
// Guess: `schemata`, `tables` and `columns` show a namespace in the same way (doctor: `namespaces`).
import { availableParallelism, totalmem } from 'node:os';
import { fold, sameName } from '../bytes.js';
import { SqlError } from '../errors.js';
import type { Expression, Right } from '../sql/ast.js';
import { RIGHTS } from '../sql/parse-access.js';
import { spellExpression } from '../sql/spell.js';
import {
  BOOLEAN,
  INT,
  isInterval,
  isText,
  oidOf,
  type SqlType,
  sizeOf,
  TIMESTAMPTZ,
  typeName,
  type Value,
  varchar,
} from '../types/types.js';
import { columnPosition, DEFAULT_NAMESPACE, isSuper, missingRelation, type Table, type View } from './catalog.js';
import { grantKey, maySee } from './rights.js';
import type { Session } from './session.js';

export interface SystemTable {
  columns: { name: string; type: SqlType }[];
  rows(session: Session): (Value | null)[][];
  /** Whether this version lacks the last column. */
  lacks?(session: Session): boolean;
}

type Field<Row> = [SqlType, (row: Row) => Value | null];

const text = <Row>(get: (row: Row) => string | undefined, width = 128): Field<Row> => [
  varchar(width),
  (row) => get(row) ?? null,
];
const flag = <Row>(get: (row: Row) => boolean): Field<Row> => [BOOLEAN, get];
const int = <Row>(get: (row: Row) => number | bigint | undefined): Field<Row> => [
  INT,
  (row) => {
    const value = get(row);
    return value === undefined ? null : BigInt(value);
  },
];

/** Real object ids lie above 2^53, where a client that reads them as doubles goes wrong. */
export const objectId = (id: number) => 45_035_996_273_704_960n + BigInt(id) * 2n;

function define<Row>(source: (session: Session) => Row[], fields: Record<string, Field<NoInfer<Row>>>): SystemTable {
  return {
    columns: Object.entries(fields).map(([name, [type]]) => ({ name, type })),
    rows: (session) => source(session).map((row) => Object.values(fields).map(([, get]) => get(row))),
  };
}

const relations = ({ database, user }: Session) =>
  database.catalog.relations().filter((relation) => maySee(user, relation));
const tables = (session: Session) => relations(session).filter((relation) => relation.kind === 'table');
const views = (session: Session) => relations(session).filter((relation) => relation.kind === 'view');
const projections = (session: Session) =>
  tables(session).flatMap((table) => table.projections.map((projection) => ({ table, ...projection })));

type OfRelation = { table: Table | View };
type OfColumn = OfRelation & { name: string; type: SqlType; position: number };

const RELATION_FIELDS = {
  table_id: int(({ table }: OfRelation) => objectId((table.kind === 'table' && table.shownId) || table.id)),
  table_schema: text(({ table }: OfRelation) => table.schema.name),
  table_name: text(({ table }: OfRelation) => table.name),
};

const COLUMN_FIELDS: Record<string, Field<OfColumn>> = {
  ...RELATION_FIELDS,
  column_name: text(({ name }) => name),
  data_type: text(({ type }) => typeName(type)),
  data_type_id: int(({ type }) => oidOf(type)),
  data_type_length: int(
    ({ type }) =>
      type.length ?? (type.kind === 'numeric' ? (Math.floor((type.precision ?? 0) / 19) + 1) * 8 : sizeOf(type)),
  ),
  character_maximum_length: int(({ type }) => (isText(type) ? type.length : undefined)),
  numeric_precision: int(({ type }) => (type.kind === 'numeric' ? type.precision : undefined)),
  numeric_scale: int(({ type }) => type.scale),
  datetime_precision: int(({ type }) => (type.kind.startsWith('time') ? (type.precision ?? 6) : undefined)),
  interval_precision: int(({ type }) => (isInterval(type) ? (type.precision ?? 6) : undefined)),
  ordinal_position: int(({ position }) => position + 1),
};

const partitionField = (pick: (table: Table) => Expression | undefined) =>
  text(({ table }: { table: Table }) => {
    const expression = pick(table);
    return expression ? spellExpression(expression, table.name) : '';
  }, 8192);

const SESSION_FIELDS: Record<string, Field<Session>> = {
  node_name: text(({ node }) => node.name),
  user_name: text(({ user }) => user.name),
  login_timestamp: [TIMESTAMPTZ, ({ loginTime }) => loginTime],
  session_id: text(({ name }) => name),
  client_label: text(({ label }) => label, 256),
};

const PARAMETERS = {
  MaxClientSessions: '50',
  HistoryRetentionTime: '0',
  HistoryRetentionEpochs: '-1',
  AdvanceAHMInterval: '180',
};

// Guess: every user may read ImportExportTLSMode, DataSSLParams and `tls_configurations`.
function parameters({ database: { options } }: Session): [string, string][] {
  const olderTls = options.internodeTls && !options.version.tlsConfigurations;
  return Object.entries({
    ...PARAMETERS,
    ImportExportTLSMode: options.importExportTlsMode,
    DataSSLParams: olderTls ? '-----BEGIN CERTIFICATE-----' : '',
  });
}

function tlsConfigurations({ database: { options } }: Session) {
  if (!options.version.tlsConfigurations) throw missingRelation({ name: 'tls_configurations' });
  return [{ name: 'data_channel', mode: options.internodeTls ? 'TRY_VERIFY' : 'DISABLE' }];
}

function namespaces({ database }: Session): string[] {
  if (!database.options.version.namespaces) throw missingRelation({ name: 'namespaces' });
  return database.hasNamespaces ? [DEFAULT_NAMESPACE, ...database.catalog.namespaces.values()] : [];
}

const schemas = ({ database, user }: Session) =>
  [...database.catalog.schemas.values()].filter((schema) => maySee(user, schema));

/** An owner's rights are listed too, each starred as grantable. */
function grants(session: Session) {
  const { user, database } = session;
  const objects = [
    ...schemas(session).map((object) => ({
      object,
      type: 'SCHEMA',
      schema: undefined,
      owner: database.options.superuser,
      all: RIGHTS.schema,
    })),
    ...relations(session).map((object) => ({
      object,
      type: object.kind.toUpperCase(),
      schema: object.schema.name,
      owner: object.owner,
      all: RIGHTS.relation,
    })),
  ];
  return objects.flatMap((row) =>
    [
      [row.owner, row.all.map((right) => `${right}*`)] as const,
      ...[...row.object.grants].map(([grantee, rights]) => {
        const star = (right: Right) => (database.grantOptions.has(grantKey(row.object.id, grantee, right)) ? '*' : '');
        return [grantee, [...rights].map((right) => right + star(right))] as const;
      }),
    ]
      .map(([grantee, rights]) => ({ ...row, grantee, rights: [...rights] }))
      .filter(
        ({ grantee, rights }) =>
          rights.length > 0 && (user.superuser || [user, 'public'].includes(grantee) || row.owner === user),
      ),
  );
}

const CATALOG = {
  users: define(
    ({ database, user }: Session) => (user.superuser ? [...new Set([...database.users.values(), user])] : [user]),
    {
      user_name: text(({ name }) => name),
      is_super_user: flag(({ superuser }) => superuser),
      resource_pool: text(() => 'general'),
    },
  ),
  grants: define(grants, {
    grantor: text(({ owner }) => owner.name),
    privileges_description: text(({ rights }) => rights.join(', ').toUpperCase(), 8192),
    object_schema: text(({ schema }) => schema),
    object_name: text(({ object }) => object.name),
    object_id: int(({ object }) => objectId(object.id)),
    object_type: text(({ type }) => type),
    grantee: text(({ grantee }) => (grantee === 'public' ? grantee : grantee.name)),
  }),
  databases: define(({ database }: Session) => [database], {
    // Ids count up from a fixed start, so two databases can share one.
    database_id: int(() => objectId(8)),
    database_name: text(({ options }) => options.name),
    owner_name: text(({ options }) => options.superuser.name),
    start_time: [TIMESTAMPTZ, ({ startedAt }) => startedAt],
  }),
  resource_pools: define(({ database }: Session) => database.options.resourcePools, { name: text((name) => name) }),
  schemata: define(
    (session: Session) => schemas(session).map((schema) => ({ ...schema, owner: session.database.options.superuser })),
    {
      schema_id: int(({ id }) => objectId(id)),
      schema_name: text(({ name }) => name),
      schema_owner: text(({ owner }) => owner.name),
      create_time: [TIMESTAMPTZ, ({ createdAt }) => createdAt],
      is_system_schema: flag(({ system }) => system),
    },
  ),
  // Guess: the spelling of a partition expression, apart from qualified columns. CALENDAR_HIERARCHY_DAY is shown as
  // written, not expanded.
  tables: define((session: Session) => tables(session).map((table) => ({ table })), {
    table_schema_id: int(({ table }) => objectId(table.schema.id)),
    ...RELATION_FIELDS,
    owner_name: text(({ table }) => table.owner.name),
    // Guess: it marks a global temporary table (doctor: `temporary-tables`).
    is_temp_table: flag(({ table }) => Boolean(table.temporary)),
    is_system_table: flag(() => false),
    is_flextable: flag(({ table }) => Boolean(table.flex)),
    partition_expression: partitionField(({ layout }) => layout.partition),
    partition_group_expression: partitionField(({ layout }) => layout.partitionGroup),
    create_time: [TIMESTAMPTZ, ({ table }) => table.createdAt],
    // Guess: it is empty except for an external table (doctor: `external-tables`).
    table_definition: text(({ table }) => table.external ?? '', 65_000),
  }),
  // Only the superuser reads it. Vendor: ACCESS_POLICY (11.0).
  access_policy: define(
    (session: Session) => {
      if (!session.user.superuser) throw new SqlError('42501', 'Permission denied for relation access_policy', 4367);
      return tables(session).flatMap((table) => (table.policies ?? []).map((policy) => ({ table, ...policy })));
    },
    {
      table_name: text(({ table }) => `${table.schema.name}.${table.name}`, 257),
      is_policy_enabled: text(({ enabled }) => (enabled ? 'Enabled' : 'Disabled')),
      policy_type: text(({ column }) => (column ? 'Column Policy' : 'Row Policy')),
      expression: text((policy) => policy.text, 65_000),
      column_name: text(({ column }) => column),
    },
  ),
  views: define((session: Session) => views(session).map((table) => ({ table })), {
    ...RELATION_FIELDS,
    owner_name: text(({ table }) => table.owner.name),
    view_definition: text(({ table }) => table.text, 65_000),
    is_system_view: flag(() => false),
  }),
  columns: define(
    (session: Session) =>
      tables(session).flatMap((table) => table.columns.map((column, position) => ({ ...column, table, position }))),
    {
      ...COLUMN_FIELDS,
      is_system_table: flag(() => false),
      is_nullable: flag(({ notNull }) => !notNull),
      column_default: text((column) => column.default?.text ?? '', 65_000),
      column_set_using: text(() => '', 65_000),
      is_identity: flag(({ identity }) => Boolean(identity)),
    },
  ),
  view_columns: define(
    (session: Session) =>
      views(session).flatMap((table) => table.columns.map((column, position) => ({ ...column, table, position }))),
    COLUMN_FIELDS,
  ),
  primary_keys: define(
    (session: Session) =>
      tables(session).flatMap((table) =>
        table.keys
          .filter(({ primary }) => primary)
          .flatMap((key) => key.columns.map((name, position) => ({ table, key, name, position }))),
      ),
    {
      constraint_name: text(({ key }) => key.name),
      constraint_type: text(() => 'p'),
      ordinal_position: int(({ position }) => position + 1),
      table_schema: RELATION_FIELDS.table_schema,
      table_name: RELATION_FIELDS.table_name,
      column_name: text(({ table, name }) => table.columns[columnPosition(table, name)]?.name),
      is_enabled: flag(({ key }) => key.enabled),
    },
  ),
  // Only those of keys.
  // A foreign key has the type `f`, and the table that it refers to. Vendor: CONSTRAINT_COLUMNS (9.2, 25.2).
  constraint_columns: define(
    (session: Session) =>
      tables(session).flatMap((table) =>
        [
          ...table.keys.map((key) => ({ ...key, type: key.primary ? 'p' : 'u', parent: undefined })),
          ...table.references.map((key) => ({ ...key, type: 'f', enabled: false })),
        ].flatMap((key) => key.columns.map((column) => ({ ...key, table, column }))),
      ),
    {
      ...RELATION_FIELDS,
      column_name: text(({ column }) => column),
      constraint_name: text(({ name }) => name),
      constraint_type: text(({ type }) => type),
      is_enabled: flag(({ enabled }) => enabled),
      reference_table_schema: text(({ parent }) => parent?.schema.name),
      reference_table_name: text(({ parent }) => parent?.name),
    },
  ),
  // Guess: its columns (doctor: `layout`).
  comments: define(
    (session: Session) =>
      tables(session).flatMap((table) => [...table.comments].map(([column, comment]) => ({ table, column, comment }))),
    {
      object_type: text(({ column }) => (column ? 'COLUMN' : 'TABLE')),
      object_schema: RELATION_FIELDS.table_schema,
      object_name: RELATION_FIELDS.table_name,
      child_object: text(({ column }) => column ?? ''),
      comment: text(({ comment }) => comment, 8192),
    },
  ),
  // Guess: a user who is no superuser sees it (doctor: `table-grants`).
  inheriting_objects: define(
    (session: Session) => relations(session).flatMap((table) => (table.inherits ? { table } : [])),
    {
      object_schema: RELATION_FIELDS.table_schema,
      object_name: RELATION_FIELDS.table_name,
      object_type: text(({ table }) => (table.kind === 'table' ? 'Table' : 'View')),
    },
  ),
  projections: define(projections, {
    projection_schema: RELATION_FIELDS.table_schema,
    projection_id: int(({ id }) => objectId(id)),
    projection_name: text(({ name }) => name),
    projection_basename: text(({ name }) => name.replace(/_super$/, '')),
    anchor_table_id: RELATION_FIELDS.table_id,
    anchor_table_name: RELATION_FIELDS.table_name,
    is_up_to_date: flag(() => true),
    is_segmented: flag(({ segmentation }) => segmentation !== false),
    segment_expression: text(
      ({ table, segmentation }) => (segmentation ? spellExpression(segmentation, table.name) : undefined),
      8192,
    ),
    is_super_projection: flag((projection) => isSuper(projection.table, projection)),
  }),
  projection_columns: define(
    (session: Session) =>
      projections(session).flatMap((projection) =>
        projection.columns.map(({ name: own, encoding = 'AUTO' }, position) => {
          const column = projection.table.columns[columnPosition(projection.table, own)] as Table['columns'][number];
          const rank = projection.sortedBy.findIndex((name) => sameName(name, column.name));
          return { ...projection, column, position, rank, encoding };
        }),
      ),
    {
      projection_id: int(({ id }) => objectId(id)),
      projection_name: text(({ name }) => name),
      projection_column_name: text(({ column }) => column.name),
      column_position: int(({ position }) => position),
      sort_position: int(({ rank }) => (rank < 0 ? undefined : rank)),
      data_type: text(({ column }) => typeName(column.type)),
      ...RELATION_FIELDS,
      table_column_name: text(({ column }) => column.name),
      encoding_type: text(({ encoding }) => encoding),
    },
  ),
  namespaces: define(namespaces, {
    namespace_name: text((name) => name),
    is_default: flag((name) => name === DEFAULT_NAMESPACE),
  }),
  nodes: {
    ...define(({ database }: Session) => database.nodes, {
      node_name: text(({ name }) => name),
      node_id: int(({ index }) => objectId(-index)),
      node_state: text(({ up }) => (up ? 'UP' : 'DOWN')),
      node_address: text(({ address }) => address),
      export_address: text(({ address }) => address),
      node_type: text(() => 'PERMANENT'),
      // Guess: this column exists only where there can be subclusters (doctor: `subcluster`).
      subcluster_name: text(({ subcluster }) => subcluster),
    }),
    lacks: ({ database }: Session) => !database.options.version.subclusters,
  },
};

const MONITOR = {
  system: define(({ database }: Session) => [database], {
    current_epoch: int(({ currentEpoch }) => currentEpoch),
    ahm_epoch: int(({ ahmEpoch }) => ahmEpoch),
    last_good_epoch: int(({ currentEpoch }) => currentEpoch - 1),
    node_count: int(({ nodes }) => nodes.length),
    node_down_count: int(({ nodes }) => nodes.filter(({ up }) => !up).length),
  }),
  sessions: define(
    ({ database, user }: Session) => [...database.sessions].filter((other) => user.superuser || other.user === user),
    {
      ...SESSION_FIELDS,
      transaction_id: int(({ transaction }) => transaction && objectId(transaction.id)),
      // Guess: `sessions` has this column.
      ssl_state: text(({ tls }) => (tls ? 'Server' : 'None')),
      current_statement: text(({ currentStatement }) => currentStatement.slice(0, 65_000), 65_000),
    },
  ),
  // Guess: every user sees all of it, and its `transaction_id` reads like that of `sessions`.
  locks: define(({ database }: Session) => database.locks.list(), {
    object_name: text(({ table }) => `Table:${table.schema.name}.${table.name}`),
    transaction_id: int(({ owner }) => objectId(owner.id)),
    lock_mode: text(({ mode }) => mode),
    // A lock that is waited for is REQUESTED. Vendor: LOCKS (10.1).
    lock_scope: text(({ granted }) => (granted ? 'TRANSACTION' : 'REQUESTED')),
  }),
  current_session: define((session: Session) => [session], {
    ...SESSION_FIELDS,
    // Guess: `current_session` has this column.
    resource_pool: text(({ settings }) => settings.resourcePool),
  }),
  // A COPY shows here under its STREAM NAME.
  load_streams: define(
    ({ database, user }: Session) =>
      database.loadStreams.filter(({ session }) => user.superuser || session.user === user),
    {
      session_id: text(({ session }) => session.name),
      stream_name: text(({ name }) => name),
      schema_name: RELATION_FIELDS.table_schema,
      table_id: RELATION_FIELDS.table_id,
      table_name: RELATION_FIELDS.table_name,
      is_executing: flag(({ executing }) => executing),
      accepted_row_count: int(({ accepted }) => accepted),
      rejected_row_count: int(({ rejected }) => rejected),
    },
  ),
  // Guess: a host's name is its node's address (doctor: `capacity`).
  host_resources: define(({ database }: Session) => database.nodes.filter(({ up }) => up), {
    host_name: text(({ address }) => address),
    processor_count: int(() => 1),
    processor_core_count: int(() => availableParallelism()),
    total_memory_bytes: int(() => totalmem()),
  }),
  tls_configurations: define(tlsConfigurations, { name: text(({ name }) => name), mode: text(({ mode }) => mode) }),
  configuration_parameters: define(parameters, {
    node_name: text(() => 'ALL'),
    parameter_name: text(([name]) => name),
    current_value: text(([, value]) => value),
    default_value: text(([, value]) => value),
  }),
};

const SYSTEM_TABLES = new Map([
  ['v_catalog', new Map<string, SystemTable>(Object.entries(CATALOG))],
  ['v_monitor', new Map(Object.entries(MONITOR))],
]);

export const systemTable = (schema: string, name: string) => SYSTEM_TABLES.get(schema)?.get(fold(name));
