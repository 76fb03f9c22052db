import {
  isBinary,
  isDated,
  isNumber,
  isText,
  type SqlType,
  TIMESTAMP,
  varbinary,
  varchar,
  widthOf,
} from '../types/types.js';
import { cast } from './coerce.js';
import type { Context, Typed } from './typed.js';

/** Compiles a call, or gives nothing if no form of the function takes these arguments. */
export type Scalar = (context: Context, args: Typed[]) => Typed | undefined;

/** What each kind of parameter accepts, and the type in which it reads a bare literal. */
const PARAMETERS = {
  any: [() => true, varchar],
  text: [isText, varchar],
  binary: [isBinary, varbinary],
  bytes: [(type) => isText(type) || isBinary(type), varchar],
  int: [({ kind }) => kind === 'int', () => ({ kind: 'int' })],
  number: [isNumber, () => ({ kind: 'float' })],
  dated: [isDated, () => TIMESTAMP],
  geometry: [({ kind }) => kind === 'geometry', (length) => ({ kind: 'geometry', length })],
} satisfies Record<string, [(type: SqlType) => boolean, (width: number) => SqlType]>;

export function takes(
  parameters: (keyof typeof PARAMETERS)[],
  build: (context: Context, ...args: Typed[]) => Typed | undefined,
): Scalar {
  return (context, args) => {
    if (args.length !== parameters.length) return undefined;
    const accepted = parameters.flatMap((parameter, i) => {
      const [accepts, literalType] = PARAMETERS[parameter];
      const value = args[i] as Typed;
      if (value.untyped || value.type.kind === 'unknown')
        return cast(context, value, literalType(widthOf(value.type) || 1));
      return accepts(value.type) ? value : [];
    });
    return accepted.length === args.length ? build(context, ...accepted) : undefined;
  };
}

export const either =
  (...forms: Scalar[]): Scalar =>
  (context, args) =>
    forms.reduce<Typed | undefined>((found, form) => found ?? form(context, args), undefined);
