import type { ServerAddress } from '../../spi/address.js';
import type { Reusable } from '../../spi/connection-pool.js';
import type { Server } from './server-errors.js';

const placeOf = ({ host, port, user }: ServerAddress) => `${user}@${host}:${port}`;

/**
 * Gives the function that takes a session from the run's pool, or else opens one. Sessions stand in for each other
 * only where address, `server` and `variant` agree. One without a variant is always new.
 */
export function reusing<S extends Reusable & { server: Server }>(address: ServerAddress, server: Server) {
  const { pool, warn, ...settings } = server;
  const [place, alike] = [placeOf(address), JSON.stringify([address, settings, !warn])];
  return async (variant: string | undefined, open: (signal?: AbortSignal) => Promise<S>, signal?: AbortSignal) => {
    if (!pool) return open(signal);
    const session = await pool.lend({ place, kind: variant && alike + variant, user: server, open }, signal);
    // Its warnings are now this table's.
    session.server = server;
    return session;
  };
}

/** The server counts our idle connections as taken. */
export const withIdle = (free: number | undefined, address: ServerAddress, { pool }: Server) =>
  free === undefined ? undefined : free + (pool?.idleAt(placeOf(address)) ?? 0);

/** Gives the function that asks a question only until some table of the run has had an answer, other than none or no. */
export function askingOnce(address: ServerAddress, { pool }: Server) {
  return async <T>(question: string[], ask: () => Promise<T>): Promise<T> => {
    const key = JSON.stringify([address, question]);
    const answer = (pool?.answers.get(key) as T) || (await ask());
    pool?.answers.set(key, answer);
    return answer;
  };
}
