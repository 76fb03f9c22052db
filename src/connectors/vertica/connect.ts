import type { ServerAddress } from '../../core/address.js';
import type { Column } from '../../core/columns.js';
import { connectError, type Server } from '../../tables/server-errors.js';
import { logIn, parseLogin } from './login.js';
import { needsBinary } from './read.js';
import { VerticaSession } from './session.js';

/** Makes the server's text forms canonical, whatever the user or database has set. */
const SESSION_SETUP = ["SET TIMEZONE TO 'UTC'", 'SET DATESTYLE TO ISO', 'SET STANDARD_CONFORMING_STRINGS TO ON'];

/** Checks the address at once, and gives the function that opens a session on it. */
export function verticaConnector(address: ServerAddress, server: Server) {
  const login = parseLogin(address);
  return async (signal?: AbortSignal, reading: Column[] = []): Promise<VerticaSession> => {
    const link = await logIn(login, needsBinary(reading), signal).catch((error) => {
      throw connectError(error, server);
    });
    const session = new VerticaSession(link, server, signal);
    try {
      for (const sql of SESSION_SETUP) await session.execute(sql);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  };
}
