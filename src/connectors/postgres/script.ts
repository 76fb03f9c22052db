// A user's statements may change their session in any way, so its server connection is never handed back to a pooler.

import { withSession } from '../../database/database.js';
import { quoteText } from '../../database/sql/quoting.js';
import { tokenize } from '../../database/sql/user-sql.js';
import type { Server } from '../../database/wire/server-errors.js';
import type { ServerAddress } from '../../spi/address.js';
import { postgresConnector } from './connect.js';
import { FORMATS } from './preamble.js';
import type { PostgresSession } from './session.js';

/** These compute values and can share a transaction. Others, such as VACUUM or a CALL that commits, must come alone. */
const COMPUTES = /^(\(|select|insert|update|delete|merge|with|copy|refresh|(create|alter)( \w+)? (table|view))( |$)/;

/** For statements that follow the user's own COMMIT, which ends the preamble's settings. */
const LASTING_FORMATS = Object.entries(FORMATS)
  .map(([name, value]) => `SET ${name}=${quoteText(value)};`)
  .join('');

const wordsOf = (sql: string) => tokenize(sql, {}).map(({ text }) => text.toLowerCase());

const endsTransaction = (sql: string) =>
  wordsOf(sql).some((word, at, words) => (words[at - 1] ?? ';') === ';' && /^(commit|end|rollback|abort)$/.test(word));

function comesAlone(sql: string): boolean {
  const words = wordsOf(sql);
  // Several statements in one text share a transaction anyway.
  if (words.some((word, at) => word !== ';' && words[at - 1] === ';')) return false;
  // A partition that is detached CONCURRENTLY takes two transactions.
  return !COMPUTES.test(words.slice(0, 4).join(' ')) || (words[0] === 'alter' && words.includes('concurrently'));
}

/** Where the server connection is ours alone, even a statement that comes alone can have all of our settings. Says if it is. */
async function setUpOwnConnection(session: PostgresSession): Promise<boolean> {
  const settings = Object.entries({ ...FORMATS, idle_in_transaction_session_timeout: '0' });
  const calls = settings.map(([name, value]) => `set_config(${quoteText(name)}, ${quoteText(value)}, false)`);
  // A pool in statement mode refuses the BEGIN, before anything has run.
  const set = await session.execute(`BEGIN; SELECT ${calls.join(', ')} WHERE pg_backend_pid() = ${session.loginPid}`);
  await session.execute('END');
  return set > 0;
}

export function runScript(address: ServerAddress, server: Server, statements: string[], signal: AbortSignal) {
  const { TimeZone, DateStyle } = FORMATS;
  return withSession(postgresConnector(address, server, { TimeZone, DateStyle }), signal, async (session) => {
    const own = await setUpOwnConnection(session);
    // A pooler takes the connection back after the user's own COMMIT, but not in the middle of a message.
    const inOneMessage = !own && statements.some(endsTransaction);
    const formats = inOneMessage ? LASTING_FORMATS : '';
    const [only = ''] = statements;
    if (statements.length === 1) {
      await session.run(formats + only, { bare: own || comesAlone(only), last: true });
      return;
    }
    const all = [...statements, 'COMMIT'];
    const messages = inOneMessage ? [formats + all.join('\n;')] : all;
    // In a message of its own, which brings our settings. The user's go bare.
    await session.run('BEGIN');
    session.spent = true;
    for (const [at, sql] of messages.entries())
      await session.run(sql, { bare: true, last: at === messages.length - 1 });
  });
}
