import type { Socket } from 'node:net';
import pg from 'pg';
import { BulkhaulError } from '../../core/errors.js';
import { type Server, traced, watchSilence } from '../../database/wire/server-errors.js';
import type { Channel, TlsMode } from '../../database/wire/tls.js';
import { type Backend, requestCancel } from '../../database/wire/transport.js';
import type { Reusable } from '../../spi/connection-pool.js';
import type { Row } from '../../spi/session.js';
import { explainStatement, poolExhausted } from './errors.js';
import { type Demands, logIn } from './login.js';
import { COMMIT_GATE, FOR_CATALOGUE, preambleOf, setLocal } from './preamble.js';
import { filtered, isFiltered } from './row-security.js';

type PostgresResult = pg.QueryArrayResult<Row>;

interface Sending {
  /** Without the preamble, for a statement that cannot share its message. */
  bare?: boolean;
  /** The session ends after it, in a new transaction. A pooler then closes the server connection, and lends it no more. */
  last?: boolean;
  /** It reads a source's rows, so the session will have to be renewed, which need not wait for its answer. */
  renewing?: boolean;
}

const DISCARD = 'DISCARD ALL';

/** Sets nothing that outlasts a transaction, since behind a pooler the next one may run on another server connection. */
export class PostgresSession implements Reusable {
  /** Whether a statement may still be running on the server. */
  busy = true;
  /** The `application_name` of each transaction that it starts with BEGIN. */
  label: string | undefined;
  /** The last message, as the server shows it to other sessions. */
  sent = '';
  /** Its pooler was seen to have no free connection while this statement waited. */
  starved = false;
  /** It may have changed its server connection in ways that no ROLLBACK undoes, so a pooler must not lend that again. */
  spent = false;
  /** Whether its server connection is its own, and not a pooler's. Known from its first reset. */
  direct: boolean | undefined;
  /** Why the connection ended. The driver tells later statements only that it has. */
  private lost: unknown;
  /** What the server has said of its settings. */
  private readonly reported = new Map<string, string>();
  private preamble = '';
  private failed = false;
  /** What goes in one message with the next statement. */
  private leading = '';
  /** Whether anything that could leave a trace was sent since it was renewed. */
  private used = false;
  private closing: Promise<void> | undefined;
  private readonly onAbort = () => void this.close();

  constructor(
    readonly client: pg.Client,
    private readonly tlsMode: TlsMode,
    public server: Server,
    private readonly signal: AbortSignal | undefined,
  ) {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', this.onAbort);
    client.on('error', (error) => {
      this.lost ??= error;
    });
    client.connection.on('parameterStatus', ({ parameterName, parameterValue }) =>
      this.reported.set(parameterName, parameterValue),
    );
  }

  get channel(): Channel {
    return { socket: this.client.connection.stream as Socket, tlsMode: this.tlsMode };
  }

  get version(): number {
    return Number.parseInt(this.reported.get('server_version') ?? '0', 10);
  }

  /** Servers before 14 do not say, so no result may depend on it. */
  get onStandby(): boolean {
    return this.reported.get('in_hot_standby') === 'on';
  }

  /** False where it is not known. A pooler may tell of another connection. */
  get isWritable(): boolean {
    return (
      !!this.direct &&
      ['in_hot_standby', 'default_transaction_read_only'].every((name) => this.reported.get(name) === 'off')
    );
  }

  /** The process id that the login gave. A pooler makes one up. */
  get loginPid(): number {
    return Number((this.client as pg.Client & Backend).processID);
  }

  /** `options` are the address's own settings. */
  async open(demands: Demands, options: Map<string, string>): Promise<this> {
    try {
      await logIn(this.client, demands, this.server);
    } catch (error) {
      await this.close();
      throw error;
    }
    this.busy = false;
    this.preamble = preambleOf(this.server, this, options);
    const giveUp = (error: BulkhaulError) => {
      this.lost ??= this.starved ? poolExhausted(this.server, error) : error;
      return void this.close();
    };
    watchSilence(this.channel.socket, this.server, () => this.busy, giveUp);
    return this;
  }

  /** Completes the text only when its turn comes: after an error, the driver learns late whether a transaction is open. */
  submit<Q extends pg.Submittable>(query: Q, { bare, last }: Sending = {}, then?: string): Q {
    // After our ROLLBACK, a COMMIT would seem to succeed.
    if (this.closing) throw this.explain(undefined);
    const statement = query as Q & { text: string };
    const submit = query.submit.bind(query);
    const { leading } = this;
    this.leading = '';
    query.submit = (connection) => {
      statement.text = (bare ? leading : this.ahead(leading, statement.text)) + statement.text;
      this.sent = statement.text;
      // In one write, so that the pooler has the BEGIN before it has the statement's answer.
      connection.stream.cork();
      submit(connection);
      if (then) connection.query(then);
      connection.stream.uncork();
    };
    this.busy = true;
    this.used = true;
    this.starved = false;
    this.spent ||= !!last;
    return this.client.query(query);
  }

  /** Gives the result of the last statement in `sql`. */
  async run(sql: string, sending?: Sending): Promise<PostgresResult> {
    let followed: Promise<unknown> | undefined;
    const renews = sending?.renewing && this.direct && !this.inTransaction && !this.leading.includes('BEGIN');
    const then = sending?.last ? 'BEGIN' : renews ? DISCARD : undefined;
    const send = () =>
      new Promise<PostgresResult>((resolve, reject) => {
        const config: pg.QueryArrayConfig = { text: sql, rowMode: 'array' };
        const answered = (error: unknown, results: unknown) =>
          error ? reject(error) : resolve([results].flat().at(-1) as PostgresResult);
        this.submit(new pg.Query(config, answered), sending, then);
        if (then) followed = this.answerTo(then);
      });
    try {
      return await traced(this.server, sql, send, ({ rows }) => rows);
    } catch (error) {
      throw this.explain(error);
    } finally {
      if (followed && !(await followed) && renews) this.used = false;
      this.busy = this.lost !== undefined;
    }
  }

  /** Gives its error, if any. Until a BEGIN is answered, a pooler would lend the connection to another client if we hung up. */
  private answerTo(sql: string): Promise<unknown> {
    return new Promise((resolve) => {
      const sentAlready = new pg.Query(sql, resolve);
      sentAlready.submit = () => {};
      this.client.query(sentAlready);
    });
  }

  async query(sql: string): Promise<Row[]> {
    return (await this.run(sql)).rows;
  }

  /** For our own questions to the catalogue. */
  look(sql: string): Promise<Row[]> {
    return this.inTransaction || this.leading
      ? this.traceless(sql)
      : this.traceless(FOR_CATALOGUE + sql, { bare: true });
  }

  /** For a statement that reads no row of a user's, and so runs nothing that could leave a trace. */
  async traceless(sql: string, sending?: Sending): Promise<Row[]> {
    const { used } = this;
    const { rows } = await this.run(sql, sending);
    this.used = used;
    return rows;
  }

  /** Spares a statement its own round trip. Its failure is that of the next. */
  lead(sql: string): void {
    this.leading += `${sql};`;
  }

  async execute(sql: string): Promise<number> {
    if (sql !== 'BEGIN' || this.closing) return (await this.run(sql)).rowCount ?? 0;
    this.lead(sql);
    return 0;
  }

  /** Behind a pooler, where a login is cheap, a DISCARD would strike another client. */
  async reset(): Promise<boolean> {
    // Someone may be about to end a labelled transaction, which only its COMMIT rules out.
    if (this.busy || this.failed || this.spent || (this.label && this.inTransaction)) return false;
    this.label = undefined;
    this.leading = '';
    if (this.inTransaction) await this.traceless('ROLLBACK');
    this.direct ??= Number((await this.look('SELECT pg_backend_pid()'))[0]?.[0]) === this.loginPid;
    // What a source's query leaves in its session could change its rows the next time.
    if (this.direct && this.server.side === 'source') await this.renew();
    return this.direct;
  }

  /** A trigger may have left anything. */
  async renew(rested = false): Promise<void> {
    if (!this.used && !rested) return;
    await this.run(DISCARD, { bare: true });
    this.used = false;
  }

  explain(error: unknown): Error {
    this.failed = true;
    // Whatever the server then says is its answer to our own cancel.
    if (this.closing) return explainStatement(this.lost ?? new Error('the session was closed'), this.server, false);
    if (this.server.side === 'source' && isFiltered(error)) return filtered(this.server.shown, error);
    const told = error instanceof pg.DatabaseError || error instanceof BulkhaulError;
    return explainStatement(told ? error : (this.lost ?? error), this.server, this.onStandby);
  }

  close(): Promise<void> {
    this.closing ??= this.end();
    return this.closing;
  }

  get inTransaction(): boolean {
    return this.client.getTransactionStatus() !== 'I';
  }

  private ahead(leading: string, sql: string): string {
    const { label, preamble, inTransaction } = this;
    const begins = !inTransaction && (leading || sql).startsWith('BEGIN');
    const naming = label && begins ? setLocal({ application_name: label }) : '';
    const gate = label && (inTransaction || begins) && sql.startsWith('COMMIT') ? COMMIT_GATE : '';
    return (inTransaction ? '' : preamble) + naming + leading + gate;
  }

  private async end(): Promise<void> {
    this.signal?.removeEventListener('abort', this.onAbort);
    const { client } = this;
    const { stream } = client.connection;
    // Waiting for the server's goodbye frees its session before we open the next, but a silent one gets little time.
    const patience = setTimeout(() => stream.destroy(), 2000);
    if (this.busy) {
      // A pooler passes a cancel on only while its client is there.
      if (this.loginPid) await requestCancel(client as pg.Client & Backend);
    } else {
      // It spares a pooler the connection. One that had a label must not be lent again: someone may be about to end it.
      if (this.inTransaction && !this.label && !this.spent) await client.query('ROLLBACK').catch(() => {});
      await client.end();
    }
    clearTimeout(patience);
    stream.destroy();
  }
}
