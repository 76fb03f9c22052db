// CONNECT TO VERTICA, EXPORT TO VERTICA, COPY FROM VERTICA and DISCONNECT. The other side sees an EXPORT as `COPY …
// FROM EXPORT`, and an import as a SELECT.
import { sameName } from '../bytes.js';
import type { Outcome } from '../engine/execute.js';
import type { Session } from '../engine/session.js';
import { SqlError, syntaxError } from '../errors.js';
import type { Connect, RemoteTable } from '../sql/ast.js';
import { spellIdentifier, spellName } from '../sql/spell.js';
import { frame, int16 } from '../wire/messages.js';
import { Link } from './link.js';
import { pack, unpack } from './parcel.js';

function linkTo({ link }: Session, database: string): Link {
  if (link && sameName(link.database, database)) return link;
  throw new SqlError('08003', `Connection to database [${database}] does not exist`);
}

export async function connect(session: Session, statement: Connect): Promise<void> {
  if (statement.tlsConfiguration && !session.database.options.version.tlsConfigurations)
    throw syntaxError('Syntax error at or near "TLS"');
  if (session.link) throw new SqlError('08002', `A connection to database [${session.link.database}] already exists`);
  session.link = await Link.open(statement, session.signal);
}

export function disconnect(session: Session, database: string): void {
  linkTo(session, database).close();
  session.link = undefined;
}

/**
 * Sends a query's rows to the other database, which commits them, and gives its count.
 * Guess: it commits on the other side, and leaves the transaction on this side open.
 */
export async function exportRows(session: Session, target: RemoteTable, { columns = [], batches = [] }: Outcome) {
  const link = linkTo(session, target.database);
  const { channel } = link;
  const names = target.columns ? `(${target.columns.map(spellIdentifier)})` : '';
  channel.send(frame('Q', `COPY ${spellName(target.table)} ${names} FROM EXPORT`));
  let count = 0n;
  for await (const { type, body } of link.replies(session.signal)) {
    if (type === 'F') channel.send(frame('F', int16(0)));
    if (type === 'D') count = unpack(body).parcels[0]?.columns[0]?.[0] as bigint;
    if (type !== 'G') continue;
    // The types travel even when no row does.
    channel.send(frame('d', pack(columns, [])));
    for await (const batch of batches) {
      channel.send(frame('d', pack(columns, batch)));
      await channel.drained(session.signal);
    }
    channel.send(frame('c'));
  }
  return count;
}

/** The parcels of a table in the other database. */
export async function* importRows(session: Session, { database, table, columns }: RemoteTable): AsyncIterable<Buffer> {
  const link = linkTo(session, database);
  link.channel.send(frame('Q', `SELECT ${columns?.map(spellIdentifier) ?? '*'} FROM ${spellName(table)}`));
  for await (const { type, body } of link.replies(session.signal)) if (type === 'D') yield body;
}
