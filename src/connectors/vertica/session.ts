import { BulkhaulError, codeOf } from '../../core/errors.js';
import { quoteText } from '../../database/sql/quoting.js';
import { cstring, type Frame, FrameReader, frameHeader } from '../../database/wire/frames.js';
import { type Exchange, type Server, statementError, watchSilence } from '../../database/wire/server-errors.js';
import { requestCancel } from '../../database/wire/transport.js';
import type { Reusable } from '../../spi/connection-pool.js';
import type { Row, Session } from '../../spi/session.js';
import { withLabel } from './labels.js';
import type { Node, NodeLink } from './login.js';
import { type Field, parseDataRow, parseRowDescription, ServerError } from './messages.js';

/** Unlike a SELECT, it waits for no resource pool. */
const HEARTBEAT = 'SHOW AUTOCOMMIT';
/** Statements of ours whose effect on a session no ROLLBACK undoes. */
const LASTING = /^\s*(SET|ALTER SESSION|CONNECT)\b/;

/** They take no lock and change nothing, so their transaction need not be ended. */
const READING = /^(SELECT|SHOW)\b/;
const setLabel = (text: string) => `SELECT SET_CLIENT_LABEL(${quoteText(text)})`;

/** The idle sessions that still bear the label of their last task. */
const resting = new Set<VerticaSession>();

/** Another statement is about to end the sessions whose label starts so, and the pool must not lend them meanwhile. */
export function dropResting(prefix: string): void {
  for (const session of resting) if (session.task?.label.startsWith(prefix)) session.link.socket.destroy();
}

/** What a session starts with, which its user or its database may have set. */
export interface SessionDefaults {
  locale: string | undefined;
  searchPath: string;
}

interface VerticaResult {
  fields: Field[];
  rows: Row[];
}

/** Vertica's simple query protocol, one statement at a time, on a socket that the driver has logged in. */
export class VerticaSession implements Reusable {
  readonly frames: FrameReader;
  onClose: (() => void) | undefined;
  /** From a statement's being sent until its ReadyForQuery. */
  busy = false;
  /** Known once it is set up. */
  defaults: SessionDefaults | undefined;
  /** The label that replaced its login's, and who set it. A label that `holds` a table is cleared before any reuse. */
  task: { label: string; server: Server; holds: boolean } | undefined;
  private spent = false;
  private inTransaction = false;
  private failure: ServerError | undefined;
  private exchange: Exchange | undefined;
  private closing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private heartbeat: Promise<unknown> | undefined;
  private readonly onAbort = () => void this.close();

  constructor(
    readonly link: NodeLink,
    public server: Server,
    private readonly signal?: AbortSignal,
  ) {
    this.frames = new FrameReader(link.socket);
    watchSilence(link.socket, server, () => this.busy);
    signal?.addEventListener('abort', this.onAbort);
    if (signal?.aborted) this.onAbort();
  }

  get channel(): NodeLink {
    return this.link;
  }

  get protocol(): number {
    return this.link.protocol;
  }

  get node(): Node {
    return this.link.node;
  }

  /** Whether the server has refused the current statement. */
  get failed(): boolean {
    return this.failure !== undefined;
  }

  /** Resolves once the socket has taken the frame. A dead socket is reported by the next read. */
  send(type: string, body: Buffer = Buffer.alloc(0)): Promise<void> {
    const { socket } = this.link;
    if (!socket.writable) return Promise.resolve();
    return new Promise((resolve) => {
      socket.cork();
      socket.write(frameHeader(type, body.length));
      socket.write(body, () => resolve());
      socket.uncork();
    });
  }

  /** A user cannot lift their IDLESESSIONTIMEOUT, so a session that waits for others must keep talking. */
  keepAlive(everyMs: number): void {
    this.timer = setInterval(() => {
      if (this.busy || this.heartbeat) return;
      this.ask(HEARTBEAT);
      // An error may have rolled the transaction back, so nothing more may run in this session.
      this.heartbeat = this.result()
        .catch(() => this.link.socket.destroy())
        .finally(() => {
          this.heartbeat = undefined;
        });
    }, everyMs).unref();
  }

  /** Once it has resolved, the frames that follow are this statement's. */
  async start(sql: string): Promise<void> {
    resting.delete(this);
    if (this.task && this.task.server !== this.server) await this.label();
    if (this.heartbeat) await this.heartbeat;
    this.ask(sql);
  }

  /** Without a label, it is as after its login. */
  async label(label?: string, holds = false): Promise<void> {
    this.task = label === undefined ? undefined : { label, server: this.server, holds };
    await this.query(setLabel(label ?? 'bulkhaul'));
  }

  private ask(sql: string): void {
    this.busy = true;
    this.spent ||= this.failed || (!!this.defaults && LASTING.test(sql));
    const isHarmless = sql === HEARTBEAT || (READING.test(sql) && !this.server.runsUsersSql);
    if (!isHarmless)
      this.inTransaction = !/^(COMMIT$|ROLLBACK$|CREATE TABLE |DROP TABLE )/.test(sql) && !!this.defaults;
    this.failure = undefined;
    this.exchange = this.server.trace?.(sql);
    void this.send('Q', cstring(withLabel(sql, this.server.run)));
  }

  /**
   * The statement's next frame, or undefined after its last. An error is thrown only once the server is ready
   * again, so that no reply is left over to be taken for the next statement's.
   */
  async receive(): Promise<Frame | undefined> {
    const frame = await this.guard(this.frames.next());
    if (frame.type === 'E') this.failure ??= new ServerError(frame.body);
    if (frame.type !== 'Z') return frame;
    this.busy = false;
    if (this.exchange) this.exchange.error = this.failure;
    if (this.failure) throw statementError(this.failure, this.server);
    return undefined;
  }

  /** Explains a read that failed, by the server's last words if it had any. */
  async guard<T>(reading: Promise<T>): Promise<T> {
    try {
      return await reading;
    } catch (error) {
      this.link.socket.destroy();
      if (this.exchange) this.exchange.error = this.failure ?? error;
      throw statementError(this.failure ?? error, this.server);
    }
  }

  /** Collects the current statement's result. `other` is shown the frames that are no part of one. */
  async result(other: (frame: Frame) => void = (frame) => this.expectNoRequest(frame)): Promise<VerticaResult> {
    const result: VerticaResult = { fields: [], rows: [] };
    if (this.exchange) this.exchange.rows = result.rows;
    for (let frame = await this.receive(); frame; frame = await this.receive()) {
      if (frame.type === 'T') result.fields = parseRowDescription(frame.body);
      else if (frame.type === 'D') result.rows.push(parseDataRow(frame.body, result.fields));
      else other(frame);
    }
    return result;
  }

  /** We read and write no local file on a server's word. */
  expectNoRequest({ type }: Frame): void {
    if ('FGHO'.includes(type)) this.refuseFiles();
  }

  refuseFiles(): never {
    this.link.socket.destroy();
    throw new BulkhaulError(`${this.server.shown} asked for a local file that bulkhaul did not name`, {
      code: 'protocol_violation',
      side: this.server.side,
      remedy: 'Check that the address is that of your server',
    });
  }

  async run(sql: string): Promise<VerticaResult> {
    await this.start(sql);
    return this.result();
  }

  async query(sql: string): Promise<Row[]> {
    return (await this.run(sql)).rows;
  }

  /** DML gives its count as a result of one row. */
  async execute(sql: string): Promise<number> {
    // Autocommit is off, so every statement begins a transaction.
    if (sql === 'BEGIN') return 0;
    return Number((await this.query(sql))[0]?.[0] ?? 0);
  }

  async reset(): Promise<boolean> {
    if (this.busy || this.spent || this.failed) return false;
    if (this.task?.holds) await this.label();
    if (this.inTransaction) await this.execute('ROLLBACK');
    if (this.task) resting.add(this);
    return true;
  }

  /** A server that ends a session says so first. */
  async renew(): Promise<boolean> {
    return this.link.socket.readableLength === 0;
  }

  close(): Promise<void> {
    this.closing ??= this.end();
    return this.closing;
  }

  private async end(): Promise<void> {
    this.signal?.removeEventListener('abort', this.onAbort);
    clearInterval(this.timer);
    resting.delete(this);
    this.onClose?.();
    const { busy, link } = this;
    if (!busy) await this.send('X');
    link.socket.destroy();
    if (busy) await requestCancel(link.backend);
  }
}

const SYNTAX_ERROR = '42601';

/**
 * Runs a statement whose text holds secrets. A server's error may quote any part of that text, so a failure keeps
 * neither its cause nor words that could repeat them.
 */
export async function executeSecretly(session: Session, sql: string, secrets: string[]): Promise<void> {
  try {
    await session.execute(sql);
  } catch (error) {
    if (!(error instanceof BulkhaulError)) throw error;
    const { code, side, remedy, retryable, cause } = error;
    const spellings = secrets.filter(Boolean).flatMap((secret) => [secret.replaceAll("'", "''"), secret]);
    const hide = (text: string) => spellings.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
    const problem = codeOf(cause) === SYNTAX_ERROR ? 'The server found a syntax error' : hide(error.problem);
    throw new BulkhaulError(problem, { code, side, remedy: remedy && hide(remedy), retryable });
  }
}
