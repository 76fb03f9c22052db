// Prints a digest of the lines on standard input that does not depend on their order. No value here has a line break.
import { createInterface } from 'node:readline';
import { crc32 } from 'node:zlib';

/** psql and bulkhaul spell booleans differently, and the inputs of a COPY quote differently. */
const plain = (line) => line.replace(/([,|])(t|f)(?:rue|alse)?(?=[,|])/, '$1$2').replaceAll("'", '');

export async function digest(input) {
  let [rows, sum] = [0, 0];
  for await (const line of createInterface({ input, crlfDelay: Infinity })) {
    if (line.startsWith('id,')) continue;
    rows++;
    sum = (sum + crc32(plain(line))) % 2 ** 48;
  }
  return `${rows} rows, ${sum.toString(16)}`;
}

if (process.argv[1] === import.meta.filename) console.log(await digest(process.stdin));
