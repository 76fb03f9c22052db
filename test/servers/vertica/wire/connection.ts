import { randomInt } from 'node:crypto';
import type { SecureContext } from 'node:tls';
import { fromBytes, toBytes } from '../bytes.js';
import type { Database, Node } from '../engine/database.js';
import { Session } from '../engine/session.js';
import { asSqlError } from '../engine/store.js';
import { ConnectionGone, cancelled, idledOut, sessionClosed, unsupported } from '../errors.js';
import type { Fault } from '../faults.js';
import { takeLabel } from '../label.js';
import { Cursor } from '../sql/cursor.js';
import { parseStatement } from '../sql/parse-statement.js';
import { tokenize } from '../sql/tokenizer.js';
import { type Channel, protocolViolation } from './channel.js';
import { recordCopyError } from './copy-in.js';
import { Exchange, type Peer, type SessionRecord } from './exchange.js';
import { frame, int32, readyForQuery, report, stringAt } from './messages.js';
import { authenticate, CLUSTER_CLIENT, type Opening, readOpening } from './startup.js';

/** What connections share. */
export interface Server {
  database: Database;
  /** The superuser has no password. */
  trusting: boolean;
  secureContext?: SecureContext;
  connections: Set<Connection>;
  faults: Fault[];
  sessions: SessionRecord[];
  statements: { session: number; sql: string; label?: string }[];
}

/**
 * One socket, from its first byte to the rollback after its last.
 * Guess: a cancel request works only on the session's own node. Sessions on other nodes do not notice a node's loss.
 */
export class Connection {
  private readonly key = randomInt(2 ** 31);
  private readonly closing = new AbortController();
  private record?: SessionRecord;
  private session?: Session;
  private running?: AbortController;

  constructor(
    private readonly server: Server,
    readonly channel: Channel,
    readonly node: Node,
  ) {
    channel.onClose = () => this.interrupt(new ConnectionGone());
  }

  async serve(): Promise<void> {
    try {
      const { secureContext, database } = this.server;
      const opening = await readOpening(this.channel, secureContext, Boolean(database.options.clientCa));
      if (opening.kind === 'session') await this.converse(await this.start(opening));
      else for (const connection of this.server.connections) connection.cancel(this.node, opening.id, opening.key);
    } catch (error) {
      if (!(error instanceof ConnectionGone)) this.channel.send(report('E', asSqlError(error).withSeverity('FATAL')));
    } finally {
      await this.session?.close();
      if (this.record) this.record.open = false;
      this.channel.end();
    }
  }

  private cancel(node: Node, id: number, key: number): void {
    if (this.node !== node || this.record?.id !== id || this.key !== key) return;
    this.record.cancelled = true;
    this.interrupt(cancelled());
  }

  private interrupt(reason: Error): void {
    if (!this.running || this.running.signal.aborted) return;
    this.running.abort(reason);
    if (this.session?.querying) this.session.duck.interrupt();
  }

  private async start({ parameters, tls, protocol: requested }: Opening & { kind: 'session' }): Promise<Peer> {
    const { channel, server } = this;
    const { database, trusting, sessions } = server;
    const { version } = database.options;
    const id = sessions.length + 1;
    const record = {
      id,
      node: this.node.index,
      startup: parameters,
      tls,
      open: true,
      copyBytes: 0,
      copyErrors: [],
      rowsSent: 0,
      cancelled: false,
    };
    this.record = record;
    sessions.push(record);
    const user = await authenticate(channel, parameters, database, trusting);

    const label = toBytes(parameters.client_label ?? '');
    const session = new Session(id, database, await database.store.connect(), user, label, this.node, tls);
    this.session = session;
    session.terminate = () => {
      this.closing.abort(sessionClosed());
      this.interrupt(sessionClosed());
    };
    session.settings.autocommit = parameters.autocommit === 'on';
    const protocol = Math.min(requested, version.protocol);
    const status = {
      protocol_version: String(protocol),
      server_version: version.release,
      client_locale: session.settings.locale,
      standard_conforming_strings: 'on',
      long_string_types: 'on',
      auto_commit: session.settings.autocommit ? 'on' : 'off',
    };
    channel.send(
      frame('R', int32(0)),
      ...Object.entries(status).map((parameter) => frame('S', ...parameter)),
      frame('K', int32(id), int32(this.key)),
      readyForQuery(false),
    );
    const encoding = {
      protocol,
      binary: parameters.binary_data_protocol === '1',
      binaryNumeric: version.binaryNumeric,
      roundsFloats: database.has('float-binary-rounded'),
      cluster: parameters.client_type === CLUSTER_CLIENT,
    };
    return { channel, session, record, encoding };
  }

  private async converse(peer: Peer): Promise<void> {
    const { channel, session, record } = peer;
    const { idleTimeoutMs } = this.server.database.options;
    for (;;) {
      const idling = idleTimeoutMs && setTimeout(() => this.closing.abort(idledOut()), idleTimeoutMs);
      const { type, body } = await channel.read(this.closing.signal).finally(() => clearTimeout(idling));
      this.closing.signal.throwIfAborted();
      if (type === 'X') return;
      if (type === 'Q') await this.query(peer, stringAt(body, 0));
      else if (type === 'P') channel.send(report('E', unsupported('the extended query protocol')));
      // What a client still sends of a COPY that has failed is dropped.
      else if (type === 'd') record.copyBytes += body.length;
      else if (type === 'e') recordCopyError(record, body);
      else if (!'FjcfBDECHS'.includes(type)) throw protocolViolation(`Invalid frontend message type "${type}"`);
      if (type === 'Q' || type === 'S') channel.send(readyForQuery(Boolean(session.transaction)));
    }
  }

  private async query(peer: Peer, source: string): Promise<void> {
    const { channel, session } = peer;
    this.running = new AbortController();
    session.signal = this.running.signal;
    if (channel.closed) this.running.abort(new ConnectionGone());
    try {
      const statements = this.split(session, source);
      if (statements.length === 0) channel.send(frame('I'));
      for (const { text, parse } of statements) {
        this.closing.signal.throwIfAborted();
        const { sql, ...labelled } = takeLabel(fromBytes(text));
        this.server.statements.push({ session: session.id, sql, ...labelled });
        session.currentStatement = text;
        await new Exchange(
          peer,
          this.server.faults.filter((fault) => fault.appliesTo(sql)),
        ).run(parse);
      }
    } catch (thrown) {
      session.querying = false;
      const cause = session.signal.aborted ? session.signal.reason : thrown;
      if (cause instanceof ConnectionGone) throw cause;
      const error = asSqlError(cause);
      if (error.severity === 'FATAL') throw error;
      if (error.severity === 'ROLLBACK' || (session.settings.autocommit && !session.explicit)) await session.rollback();
      channel.send(report('E', error));
    } finally {
      this.running = undefined;
      session.currentStatement = '';
    }
  }

  /** Errors wait until a statement's turn, so that even unreadable SQL is recorded and can meet a fault. */
  private split(session: Session, source: string) {
    try {
      const statements = tokenize(source, session.settings.standardStrings);
      return statements.map(({ text, tokens }) => ({ text, parse: () => parseStatement(new Cursor(tokens, source)) }));
    } catch (error) {
      const parse = () => {
        throw error;
      };
      return [{ text: source, parse }];
    }
  }
}
