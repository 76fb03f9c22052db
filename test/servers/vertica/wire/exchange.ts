import { fromBytes, toBytes } from '../bytes.js';
import { runCopy } from '../copy/copy.js';
import { execute, type Outcome } from '../engine/execute.js';
import type { Session } from '../engine/session.js';
import { ConnectionGone, SqlError, syntaxError } from '../errors.js';
import type { Fault } from '../faults.js';
import type { Copy, Statement } from '../sql/ast.js';
import { INT } from '../types/types.js';
import { type Channel, protocolViolation, unlessAborted } from './channel.js';
import { frame, int16, int32, report, stringAt } from './messages.js';
import { type Encoding, rowDescription, rowEncoder } from './rows.js';

/** What tests can observe of a session. */
export interface SessionRecord {
  id: number;
  /** The node that it connected to, counted from 0. */
  node: number;
  startup: Record<string, string>;
  tls: boolean;
  open: boolean;
  copyBytes: number;
  copyErrors: string[];
  rowsSent: number;
  cancelled: boolean;
}

export interface Peer {
  channel: Channel;
  session: Session;
  record: SessionRecord;
  encoding: Encoding;
}

const FIRST_PROTOCOL_WITH_WIDE_FILE_COUNT = (3 << 16) | 15;
/** Small, so that a client which keeps only the last WriteFile is caught by a short test. */
const REJECTS_PER_MESSAGE = 2;
const ROWS_LOADED = [{ name: 'Rows Loaded', type: INT }];

export function recordCopyError(record: SessionRecord, body: Buffer): string {
  const methodAt = stringAt(body, 0).length + 5;
  const message = stringAt(body, methodAt + stringAt(body, methodAt).length + 1);
  record.copyErrors.push(fromBytes(message));
  return message;
}

/** One statement's conversation with the client, and the faults armed for it. */
export class Exchange {
  constructor(
    private readonly peer: Peer,
    private armed: Fault[],
  ) {}

  async run(parse: () => Statement): Promise<void> {
    const { channel, session } = this.peer;
    await this.reach('before');
    const statement = parse();
    session.querying = statement.kind === 'select';
    const outcome = statement.kind === 'copy' ? await this.copy(statement) : await execute(session, statement);
    if (session.settings.autocommit && !session.explicit) session.commit();
    await this.reach('after');
    for (const notice of outcome.notices ?? []) channel.send(report('N', notice));
    if (outcome.parameter) channel.send(frame('S', ...outcome.parameter));
    const described = statement.kind === 'copy' && ['stdin', 'export'].includes(statement.from.kind);
    if (outcome.columns && !described) channel.send(rowDescription(outcome.columns, this.peer.encoding));
    if (outcome.columns) await this.sendRows(outcome);
    channel.send(frame('C', outcome.tag));
  }

  /** The count of bytes or rows at which the next fault is due. */
  private nextStop(point: 'bytes' | 'rows'): number {
    const due = this.armed.filter((fault) => fault.point === point);
    return Math.min(...due.map(({ options }) => options.afterBytes ?? options.afterRows ?? 0));
  }

  private async reach(point: Fault['point'], count = 0): Promise<void> {
    const { channel, session } = this.peer;
    const due = this.armed.filter(
      (fault) => fault.point === point && (fault.options.afterBytes ?? fault.options.afterRows ?? 0) <= count,
    );
    this.armed = this.armed.filter((fault) => !due.includes(fault));
    for (const fault of due) {
      if (!fault.claim()) continue;
      const {
        action,
        frames,
        error: { code = 'VX001', message = 'Injected failure', number, severity } = {},
      } = fault.options;
      if (action === 'drop') throw new ConnectionGone();
      if (action === 'fail') throw new SqlError(code, toBytes(message), number, severity);
      if (action === 'stall') await unlessAborted(fault.released, session.signal);
      else if (frames) channel.send(frames);
    }
  }

  private async sendRows({ columns = [], batches = [] }: Outcome): Promise<void> {
    const { channel, session, record, encoding } = this.peer;
    const encode = rowEncoder(columns, encoding, session.settings);
    let sent = 0;
    await this.reach('rows', sent);
    for await (const batch of batches) {
      const size = batch[0]?.length ?? 0;
      for (let from = 0; from < size; ) {
        const count = Math.min(size - from, this.nextStop('rows') - sent);
        channel.send(encode(batch, from, from + count));
        from += count;
        sent += count;
        record.rowsSent += count;
        await this.reach('rows', sent);
      }
      // A count is the one-row answer to work that is already done, so a late cancel must not turn it into an error.
      if (!Array.isArray(batches)) await channel.drained(session.signal);
    }
  }

  private async copy(statement: Copy): Promise<Outcome> {
    const { channel, session } = this.peer;
    if (statement.from.kind === 'export' && !this.peer.encoding.cluster)
      throw syntaxError('Syntax error at or near "EXPORT"');
    const accepted = await runCopy(session, statement, {
      open: () => this.copyInput(),
      acknowledge: async (rejectedRows) => {
        for (let i = 0; i < rejectedRows.length; i += REJECTS_PER_MESSAGE) {
          const numbers = rejectedRows.slice(i, i + REJECTS_PER_MESSAGE).map((row) => BigInt(row));
          const content = Buffer.alloc(numbers.length * 8);
          for (const [slot, row] of numbers.entries()) content.writeBigInt64LE(row, slot * 8);
          channel.send(frame('O', '', int32(content.length), content));
          await channel.drained(session.signal);
        }
        channel.send(frame('J'));
      },
    });
    return { tag: 'COPY', columns: ROWS_LOADED, batches: [[[BigInt(accepted)]]] };
  }

  private async readCopyMessage(...expected: string[]) {
    const { channel, session, record } = this.peer;
    for (;;) {
      session.signal.throwIfAborted();
      const message = await channel.read(session.signal);
      if (expected.includes(message.type)) return message;
      if (message.type === 'X') throw new ConnectionGone();
      if (message.type === 'e')
        throw new SqlError('22V23', `Client error: ${recordCopyError(record, message.body)}`, 5783);
      if (message.type !== 'H' && message.type !== 'S')
        throw protocolViolation(`Unexpected message type "${message.type}" during COPY LOCAL`);
    }
  }

  private async *copyInput(): AsyncIterable<Buffer | 'endOfBatch'> {
    const { channel, record, encoding } = this.peer;
    channel.send(rowDescription(ROWS_LOADED, encoding), frame('F', int16(0), '', ''));
    const verified = await this.readCopyMessage('F');
    const noFiles = encoding.protocol < FIRST_PROTOCOL_WITH_WIDE_FILE_COUNT ? int16(0) : int32(0);
    if (!verified.body.equals(noFiles)) throw protocolViolation('Invalid VerifiedFiles message');
    channel.send(frame('G', Buffer.of(0), int16(0)));

    let read = 0;
    await this.reach('bytes', read);
    for (;;) {
      const { type, body } = await this.readCopyMessage('d', 'j', 'c');
      if (type === 'c') return;
      if (type === 'j') yield 'endOfBatch';
      for (let from = 0; from < body.length; ) {
        const piece = body.subarray(from, Math.min(body.length, from + this.nextStop('bytes') - read));
        from += piece.length;
        read += piece.length;
        record.copyBytes += piece.length;
        yield piece;
        await this.reach('bytes', read);
      }
    }
  }
}
