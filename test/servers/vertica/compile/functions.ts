import { fold } from '../bytes.js';
import { ignoresCase } from '../engine/locale.js';
import type { Session } from '../engine/session.js';
import { SqlError } from '../errors.js';
import { floorMod } from '../types/calendar.js';
import { abs, pow10, rescale } from '../types/numbers.js';
import { digitsOf, FLOAT, INT, numeric, scaleOf, varbinary, varchar } from '../types/types.js';
import { ACCESS_FUNCTIONS } from './access-functions.js';
import { cannotMatch, cast, unify } from './coerce.js';
import { DATE_FUNCTIONS } from './date-functions.js';
import { MAP_FUNCTIONS } from './map-functions.js';
import { META_FUNCTIONS } from './meta-functions.js';
import { applyOperator } from './operators.js';
import { either, type Scalar, takes } from './signature.js';
import { STRING_FUNCTIONS } from './string-functions.js';
import { type Context, compute, constant, type Typed } from './typed.js';

const MAX_HASH_ARGUMENTS = 32;

/** A function whose arguments and result share one type. */
const uniform =
  (name: string, build: (operands: string[]) => string, count?: number): Scalar =>
  (context, args) => {
    const values = unify(context, args, cannotMatch(name));
    if (!values[0] || (count !== undefined && values.length !== count)) return undefined;
    return { sql: build(values.map(({ sql }) => sql)), type: values[0].type };
  };

/** DuckDB's GREATEST and LEAST skip NULLs, and Vertica's do not. */
const extreme = (name: string) =>
  uniform(
    name,
    (operands) =>
      `(CASE WHEN ${operands.map((sql) => `${sql} IS NULL`).join(' OR ')} THEN NULL ELSE ${name}(${operands}) END)`,
  );

function rounding(
  context: Context,
  name: string,
  value: Typed,
  exact: (unscaled: bigint, scale: number) => bigint,
  native: string,
): Typed {
  const { type } = value;
  if (type.kind === 'float') return { sql: native, type };
  const result = type.kind === 'int' ? INT : numeric(digitsOf(type) + 1, scaleOf(type));
  return compute(context, name, [value], result, (unscaled: bigint) => exact(unscaled, scaleOf(type)));
}

const round = (context: Context, value: Typed, places: number) =>
  rounding(
    context,
    `round ${places}`,
    value,
    (unscaled, scale) => rescale(rescale(unscaled, scale, places), places, scale),
    `round(${value.sql}, ${places})`,
  );

const ceiling = takes(['number'], (context, value) =>
  rounding(
    context,
    'ceiling',
    value,
    (unscaled, scale) => unscaled + floorMod(-unscaled, pow10(scale)),
    `ceil(${value.sql})`,
  ),
);

const sessionText = (get: (session: Session) => string | undefined) =>
  takes([], ({ session }) => constant(get(session) ?? null, varchar(128)));
const sessionNumber = (get: (session: Session) => number) =>
  takes([], ({ session }) => constant(BigInt(get(session)), INT));

/**
 * Every scalar function there is. A name missing here is refused, whatever DuckDB would make of it.
 * Guess: HASH gives the same value on every cluster, as segmentation needs. Where it does not, doctor's `server-pull`
 * fails.
 */
export const SCALARS = new Map<string, Scalar>(
  Object.entries({
    ...STRING_FUNCTIONS,
    ...DATE_FUNCTIONS,
    ...META_FUNCTIONS,
    ...MAP_FUNCTIONS,
    ...ACCESS_FUNCTIONS,
    coalesce: uniform('COALESCE', (operands) => `coalesce(${operands})`),
    nvl: uniform('NVL', (operands) => `coalesce(${operands})`, 2),
    ifnull: uniform('IFNULL', (operands) => `coalesce(${operands})`, 2),
    nullif: uniform('NULLIF', (operands) => `nullif(${operands})`, 2),
    greatest: extreme('greatest'),
    least: extreme('least'),
    concat: takes(['any', 'any'], (context, left, right) => applyOperator(context, '||', left, right)),

    hash: ({ session }, args) => {
      if (args.length === 0 || args.length > MAX_HASH_ARGUMENTS) return undefined;
      const lowest = session.database.has('hash-can-be-negative') ? -(2n ** 62n) : 0n;
      return { sql: `((hash(${args.map(({ sql }) => sql)}) >> 1)::BIGINT + ${lowest})`, type: INT };
    },
    collation: takes(['text'], (context, value) => {
      const blind = ignoresCase(context.session.settings.locale);
      return compute(context, `collation ${blind}`, [value], varbinary(65_000), blind ? fold : String);
    }),
    mod: takes(['number', 'number'], (context, left, right) => applyOperator(context, '%', left, right)),
    abs: takes(['number'], (context, value) =>
      compute(context, 'abs', [value], value.type, value.type.kind === 'float' ? Math.abs : abs),
    ),
    floor: takes(['number'], (context, value) =>
      rounding(
        context,
        'floor',
        value,
        (unscaled, scale) => unscaled - floorMod(unscaled, pow10(scale)),
        `floor(${value.sql})`,
      ),
    ),
    ceil: ceiling,
    ceiling,
    round: either(
      takes(['number'], (context, value) => round(context, value, 0)),
      takes(['number', 'int'], (context, value, places) =>
        typeof places.value === 'bigint' ? round(context, value, Number(places.value)) : undefined,
      ),
    ),
    sqrt: takes(['number'], (context, value) => ({ sql: `sqrt(${cast(context, value, FLOAT).sql})`, type: FLOAT })),
    atan: takes(['number'], (context, value) => ({ sql: `atan(${cast(context, value, FLOAT).sql})`, type: FLOAT })),
    power: takes(['number', 'number'], (context, ...args) => ({
      sql: `pow(${args.map((value) => cast(context, value, FLOAT).sql)})`,
      type: FLOAT,
    })),
    random: takes([], () => ({ sql: 'random()', type: FLOAT })),
    randomint: takes(['int'], (_, { sql }) => ({ sql: `floor(random() * ${sql})::BIGINT`, type: INT })),
    throw_error: takes(['text'], (context, message) =>
      compute(context, 'throw_error', [message], INT, (text: string) => {
        throw new SqlError('22V23', `USER GENERATED ERROR: ${text}`, 7137);
      }),
    ),

    version: sessionText(({ database }) => `Vertica Analytic Database ${database.options.version.release}`),
    current_database: sessionText(({ database }) => database.options.name),
    current_schema: sessionText(
      ({ database, settings }) => database.catalog.candidates({}, settings.searchPath)[0]?.name,
    ),
    current_session: sessionText(({ name }) => name),
    get_client_label: takes([], ({ session }) => constant(session.label, varchar(256))),
    current_user: sessionText(({ user }) => user.name),
    session_user: sessionText(({ user }) => user.name),
    get_current_epoch: sessionNumber(({ database }) => database.currentEpoch),
    get_ahm_epoch: sessionNumber(({ database }) => database.ahmEpoch),
    get_num_accepted_rows: sessionNumber(({ lastLoad }) => lastLoad.accepted),
    get_num_rejected_rows: sessionNumber(({ lastLoad }) => lastLoad.rejected),
  } satisfies Record<string, Scalar>),
);
