import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { renameColumns, splitNames } from '../../core/column-names.js';
import { type Column, type Extent, findNamed, isUntyped } from '../../core/columns.js';
import { usageError } from '../../core/errors.js';
import { editFields, type FieldEdit, mapText } from '../../csv/fields.js';
import { inPieces, mapRecords, placeOf, recordOf } from '../../csv/records.js';
import { fieldHasher } from '../../kernels/hmac.js';
import type { Batch } from '../../spi/batch.js';
import type { Options } from '../../spi/options.js';
import type { Source } from '../../spi/source.js';
import { askAbout, wrapSource } from '../../spi/wrapped-source.js';
import { Conformer } from '../../values/conform.js';
import { plainSpelling } from '../../values/spelling/choice.js';

const VARIABLE = 'BULKHAUL_HASH_KEY';
const HASH_TYPE = { kind: 'text', maxChars: 64, maxBytes: 64, noNul: true } as const;
const TEXT = { kind: 'text' } as const;

export function hashKey(): KeyObject {
  const key = process.env[VARIABLE];
  if (key) return createSecretKey(key, 'utf8');
  throw usageError(
    `--hash needs a key, and ${VARIABLE} is not set`,
    'Export a long random key, and use the same one for every load',
  );
}

const idOf = (key: KeyObject) => createHmac('sha256', key).update('\0bulkhaul key id').digest('hex').slice(0, 12);

const clearOf = (column: Column) => column.hashed?.clear ?? column;

/** The type whose canonical text is hashed. A file's text is hashed as it is written, unless it is given a type. */
function typedOf(column: Column): Column {
  const { name, type, intended, inferred, derived } = clearOf(column);
  const own = isUntyped(clearOf(column)) || (inferred && !derived) ? TEXT : type;
  return { name, nullable: true, type: intended ?? own };
}

/** Gives each value the one spelling that is hashed. */
function respelling(column: Column): FieldEdit | undefined {
  const { type } = typedOf(column);
  // A float's value is its shortest digits, whatever its width.
  const respell = plainSpelling(
    type.kind === 'float' ? { kind: 'decimal' } : type.kind === 'json' ? { kind: 'json', parsed: true } : type,
  );
  const isHash = (text: string) => column.hashed?.keepsHashes && /^[\da-f]{64}$/.test(text);
  return respell && mapText((text) => (isHash(text) ? text : respell(text)));
}

async function* hashedBatches(batches: AsyncIterable<Batch>, columns: Column[], key: KeyObject): AsyncGenerator<Batch> {
  // Only the hashed columns are checked here, since their types are not seen again.
  const inert = (column: Column): Column => ({ name: column.name, nullable: true, type: TEXT });
  const sides = (side: (column: Column) => Column) =>
    columns.map((column) => (column.hashed && !column.hashed.keepsHashes ? side : inert)(column));
  const conformer = new Conformer(sides(clearOf), sides(typedOf));
  const edits = columns.map((column) => column.hashed && respelling(column));
  const hash = fieldHasher(
    key.export(),
    columns.map(({ hashed }) => (!hashed ? 'kept' : hashed.keepsHashes ? 'unless-hashed' : 'hashed')),
  );
  let before = 0;
  for await (const batch of inPieces(batches)) {
    const sound = conformer.conform(batch, placeOf(batch, before, ''));
    before += batch.rows + (batch.rejects?.length ?? 0);
    // Any field of a misshapen record may hold the value.
    const rejects = sound.rejects?.map((reject) =>
      reject.misshapen ? { ...reject, record: recordOf(['withheld']) } : reject,
    );
    yield mapRecords({ ...sound, rejects }, (bytes) => hash(editFields({ bytes, rows: 0 }, edits).bytes));
  }
}

/** Takes a column's name in the source, or else in the target. The error lists none, since a row may be taken for the header. */
function positionsAmong(columns: Column[], { names, rename, rawTable }: Options & { names: string[] }): number[] {
  const inSource = columns.map((column) => ({ ...column, name: column.sourceName ?? column.name }));
  const renamed = rawTable ? columns : renameColumns(columns, rename);
  return splitNames(names, inSource).map((name) => {
    const among = findNamed(inSource, name) ? inSource : renamed;
    const found = findNamed(among, name);
    if (found) return among.indexOf(found);
    throw usageError(
      `--hash names "${name}", which is not a column that is copied`,
      'See the columns with bulkhaul preview',
    );
  });
}

export function hashingSource(source: Source, key: KeyObject, options: Options & { names: string[] }): Source {
  const keyId = idOf(key);
  const own: Parameters<typeof wrapSource>[1] = {
    async describe(...given) {
      const inner = await source.describe(...given);
      const chosen = positionsAmong(inner.columns, options);
      const columns = inner.columns.map((clear, at): Column => {
        const { name, sourceName, nullable, invalid, derived = false } = clear;
        const hashed = { clear, keyId, keepsHashes: inner.ofRejects };
        return chosen.includes(at)
          ? { name, sourceName, derived, nullable: nullable || !!invalid, type: HASH_TYPE, hashed }
          : clear;
      });
      const clear = (position: number) => (chosen.includes(position) ? undefined : position);
      const { maxBytes: bytes } = HASH_TYPE;
      return {
        ...inner,
        columns,
        offer: undefined,
        measure: askAbout(inner.measure, clear, (positions) => positions.map((): Extent => ({ bytes }))),
        ...(inner.lengths && {
          lengths: askAbout(inner.lengths, clear, (positions) => positions.map((): number => bytes)),
        }),
      };
    },

    async adapt(columns, targets) {
      const types = columns.map((column, at) => (column.hashed ? typedOf(column) : (targets[at] as Column)));
      const { columns: adapted = [], warnings = [] } = (await source.adapt?.(columns.map(clearOf), types)) ?? {};
      const outward = (column: Column, at: number): Column => {
        const clear = adapted[at] ?? clearOf(column);
        return column.hashed ? { ...column, hashed: { ...column.hashed, clear } } : clear;
      };
      return { columns: columns.map(outward), warnings };
    },

    read(plan, chunk, attempt) {
      if (plan.columns.some(({ hashed }) => hashed && hashed.keyId !== keyId))
        throw usageError(
          `${VARIABLE} is not the one that the run started with`,
          'Export the same key for every worker and every resume',
        );
      return hashedBatches(
        source.read({ ...plan, columns: plan.columns.map(clearOf) }, chunk, attempt),
        plan.columns,
        key,
      );
    },
  };
  return wrapSource(source, own, (columns) => columns.map(clearOf));
}
