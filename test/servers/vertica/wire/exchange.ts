import { toBytes } from '../bytes.js';
import { runCopy } from '../copy/copy.js';
import type { CopyInput } from '../copy/input.js';
import { LoadRefused } from '../copy/loader.js';
import { execute, type Outcome } from '../engine/execute.js';
import type { Session } from '../engine/session.js';
import { ConnectionGone, SqlError, syntaxError } from '../errors.js';
import type { Fault } from '../faults.js';
import type { Copy, Statement } from '../sql/ast.js';
import { type Channel, unlessAborted } from './channel.js';
import { CopyIn, ROWS_LOADED } from './copy-in.js';
import { frame, report } from './messages.js';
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
    const described = statement.kind === 'copy' && ['stdin', 'localFiles', 'export'].includes(statement.from.kind);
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
    const { session } = this.peer;
    if (statement.from.kind === 'export' && !this.peer.encoding.cluster)
      throw syntaxError('Syntax error at or near "EXPORT"');
    const client = new CopyIn(this.peer, statement);
    const input: CopyInput = {
      open: () => this.metered(client.open()),
      acknowledge: (rejects) => client.acknowledge(rejects),
    };
    const accepted = await runCopy(session, statement, input).catch(async (error) => {
      if (error instanceof LoadRefused) await client.delayRefusal();
      throw error;
    });
    if (statement.from.kind === 'plainStdin') return { tag: 'COPY' };
    return { tag: 'COPY', columns: ROWS_LOADED, batches: [[[BigInt(accepted)]]] };
  }

  /** Counts COPY input, and cuts it where a fault is due. */
  private async *metered(items: ReturnType<CopyInput['open']>): ReturnType<CopyInput['open']> {
    let read = 0;
    for await (const item of items) {
      if (item === 'endOfBatch') {
        yield item;
        continue;
      }
      await this.reach('bytes', read);
      for (let from = 0; from < item.length; ) {
        const piece = item.subarray(from, Math.min(item.length, from + this.nextStop('bytes') - read));
        from += piece.length;
        read += piece.length;
        this.peer.record.copyBytes += piece.length;
        yield piece;
        await this.reach('bytes', read);
      }
    }
  }
}
