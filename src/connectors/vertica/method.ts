import { formatBytes, formatCount, plural } from '../../core/units.js';
import type { Method } from '../../database/database.js';
import type { Options } from '../../spi/options.js';
import type { SourceDescription } from '../../spi/source.js';

export const INSERT_ROWS = 1000;
const DIRECT_BYTES = 100e6;

/** The memory store, which the AUTO, TRICKLE and DIRECT keywords steer, went away in version 10. */
export function hasWos(version: string): boolean {
  return Number.parseInt(version, 10) < 10;
}

export function copyKeyword(method: string, version: string): string {
  return hasWos(version) && method !== 'insert' ? method.replace('copy-', '').toUpperCase() : '';
}

function byVolume({
  volume: { rows, bytes },
  increment,
}: Pick<SourceDescription, 'volume' | 'increment'>): [string, string] {
  if (rows !== undefined && rows < INSERT_ROWS)
    return ['insert', `${plural(rows, 'row')} is under ${formatCount(INSERT_ROWS)}`];
  if (bytes === undefined) return ['copy-direct', 'the volume is unknown'];
  const [size, limit] = [`about ${formatBytes(bytes)}`, formatBytes(DIRECT_BYTES)];
  if (bytes >= DIRECT_BYTES) return ['copy-direct', `${size} is ${limit} or more`];
  if (increment) return ['copy-trickle', `${size} is under ${limit}, and the load is incremental`];
  return ['copy-auto', `${size} is under ${limit}`];
}

export function chooseMethod(
  description: Pick<SourceDescription, 'volume' | 'increment'>,
  asked: Options['method'],
  version: string,
): Method {
  const [natural, why] = byVolume(description);
  const method = asked === 'auto' ? natural : asked;
  const reasons = [asked === 'auto' ? why : '--method was given'];
  if (method !== 'insert')
    reasons.push(
      hasWos(version)
        ? `Vertica ${version} gets the ${copyKeyword(method, version)} keyword`
        : `Vertica ${version} has no WOS, so COPY needs no AUTO, TRICKLE or DIRECT keyword`,
    );
  const oneStream =
    natural === 'copy-direct' ? undefined : 'a small load makes fewest storage containers on one stream';
  return { method, reason: reasons.join('; '), oneStream, warnings: [] };
}
