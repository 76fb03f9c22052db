import { createHash } from 'node:crypto';
import { fieldKernels, indexFields } from './fields.js';

const TREATMENTS = ['kept', 'hashed', 'unless-hashed'] as const;
export type Treatment = (typeof TREATMENTS)[number];

const BLOCK_BYTES = 64;
const HASH_BYTES = 64;

/** SHA-256 takes its constants from the roots of the first primes. */
function constants(): Uint8Array {
  const primes: number[] = [];
  for (let number = 2; primes.length < 64; number++) if (primes.every((prime) => number % prime)) primes.push(number);
  const roots = [...primes.slice(0, 8).map(Math.sqrt), ...primes.map(Math.cbrt)];
  return new Uint8Array(Uint32Array.from(roots, (root) => (root % 1) * 2 ** 32).buffer);
}

/** Gives the function that replaces each value of those columns with its HMAC-SHA-256 in hex. NULL stays NULL. */
export function fieldHasher(key: Buffer, columns: Treatment[]): (bytes: Buffer) => Buffer {
  const block = Buffer.concat(
    [key.length > BLOCK_BYTES ? createHash('sha256').update(key).digest() : key],
    BLOCK_BYTES,
  );
  const given = Buffer.concat([block, constants()]);
  const codes = Uint8Array.from(columns, (treatment) => TREATMENTS.indexOf(treatment));
  const hashed = columns.filter((treatment) => treatment !== 'kept').length;
  return (bytes) => {
    const { input, ends, count } = indexFields(bytes);
    const [kinds, keyed] = [fieldKernels.put(codes), fieldKernels.put(given)];
    const rows = Math.ceil(count / columns.length);
    const output = fieldKernels.allocate(bytes.length + rows * hashed * HASH_BYTES + 2 * BLOCK_BYTES);
    return fieldKernels.take(
      output,
      fieldKernels.calls.hmacFields(input, ends, count, kinds, columns.length, keyed, output),
    );
  };
}
