import { fromBytes } from '../bytes.js';
import type { CopyInput } from '../copy/input.js';
import type { Reject } from '../copy/loader.js';
import { ConnectionGone, SqlError } from '../errors.js';
import type { Copy } from '../sql/ast.js';
import { INT } from '../types/types.js';
import { protocolViolation } from './channel.js';
import type { Peer, SessionRecord } from './exchange.js';
import { frame, int16, int32, stringAt } from './messages.js';
import { rowDescription } from './rows.js';

export const ROWS_LOADED = [{ name: 'Rows Loaded', type: INT }];
const FIRST_PROTOCOL_WITH_WIDE_FILE_COUNT = (3 << 16) | 15;
/**
 * Small, so that a client which keeps only the last WriteFile is caught by a short test.
 * Guess: WriteFile carries two row numbers at a time.
 */
const REJECTS_PER_MESSAGE = 2;
/**
 * How much input may follow a refused row before the client hears of it.
 * The error follows EndOfBatchResponse, as the vendor's tests show. Guess: it comes earlier if 1 MiB more arrives.
 */
const READ_AHEAD_BYTES = 1 << 20;

export function recordCopyError(record: SessionRecord, body: Buffer): string {
  const methodAt = stringAt(body, 0).length + 5;
  const message = stringAt(body, methodAt + stringAt(body, methodAt).length + 1);
  record.copyErrors.push(fromBytes(message));
  return message;
}

/** The names in a VerifiedFiles message, each of which is followed by a size. */
function verifiedFiles(body: Buffer, protocol: number): string[] {
  const countBytes = protocol < FIRST_PROTOCOL_WITH_WIDE_FILE_COUNT ? 2 : 4;
  const names: string[] = [];
  let at = countBytes;
  while (at < body.length) {
    const name = stringAt(body, at);
    names.push(name);
    at += name.length + 9;
  }
  if (at === body.length && body.readUIntBE(0, countBytes) === names.length) return names;
  throw protocolViolation('Invalid VerifiedFiles message');
}

/** The messages by which a COPY reads from its client. */
export class CopyIn implements CopyInput {
  private state: 'sending' | 'awaitingAnswer' | 'done' = 'sending';

  constructor(
    private readonly peer: Peer,
    private readonly copy: Copy,
  ) {}

  async *open(): AsyncIterable<Buffer | 'endOfBatch'> {
    const { channel } = this.peer;
    const { from } = this.copy;
    const plain = from.kind === 'plainStdin';
    const files = plain ? [] : await this.verify(from.kind === 'localFiles' ? from.patterns : []);
    for (const name of files) {
      channel.send(frame('H', name));
      yield* this.data('j');
      yield 'endOfBatch';
    }
    if (files.length > 0) channel.send(frame('c'));
    else {
      channel.send(frame('G', Buffer.of(0), int16(0)));
      // The client may now send, which a fault at zero bytes waits for.
      yield Buffer.alloc(0);
      while ((yield* this.data('c', plain ? 'f' : 'j')) === 'j') yield 'endOfBatch';
    }
    this.state = 'done';
  }

  async acknowledge(rejects: Reject[]): Promise<void> {
    const { channel, session } = this.peer;
    const { returnRejected, rejectedFile, exceptionsFile } = this.copy;
    const write = (name: string, content: Buffer) => channel.send(frame('O', name, int32(content.length), content));
    for (let i = 0; i < rejects.length; i += REJECTS_PER_MESSAGE) {
      const some = rejects.slice(i, i + REJECTS_PER_MESSAGE);
      const lines = (part: 'record' | 'message') => Buffer.from(some.map((one) => `${one[part]}\n`).join(''), 'latin1');
      if (returnRejected) write('', Buffer.from(BigInt64Array.from(some, ({ row }) => BigInt(row)).buffer));
      if (rejectedFile) write(rejectedFile, lines('record'));
      if (exceptionsFile) write(exceptionsFile, lines('message'));
      await channel.drained(session.signal);
    }
    channel.send(frame('J'));
    this.state = 'sending';
  }

  /** A real server acknowledges a short batch as if all were well, and only then says that it refused a row. */
  async delayRefusal(): Promise<void> {
    const { kind } = this.copy.from;
    if (kind !== 'stdin' && kind !== 'localFiles') return;
    if (this.state === 'sending') {
      let dropped = 0;
      for await (const { length } of this.data('j', 'c')) {
        this.peer.record.copyBytes += length;
        dropped += length;
        if (dropped > READ_AHEAD_BYTES) return;
      }
    }
    if (this.state !== 'awaitingAnswer') return;
    await this.acknowledge([]);
    if (kind === 'stdin') await this.read('d', 'j', 'c');
  }

  private async verify(patterns: string[]): Promise<string[]> {
    const { channel, encoding } = this.peer;
    const { rejectedFile = '', exceptionsFile = '' } = this.copy;
    const request = frame('F', int16(patterns.length), ...patterns, rejectedFile, exceptionsFile);
    channel.send(rowDescription(ROWS_LOADED, encoding), request);
    const files = verifiedFiles((await this.read('F')).body, encoding.protocol);
    if (files.length > 0 !== patterns.length > 0) throw protocolViolation('Invalid VerifiedFiles message');
    return files;
  }

  /** Yields CopyData up to one of the messages that end it, and returns which. */
  private async *data(...ends: string[]): AsyncGenerator<Buffer, string> {
    for (;;) {
      const { type, body } = await this.read('d', ...ends);
      if (type === 'f') throw new SqlError('57014', `COPY from stdin failed: ${stringAt(body, 0)}`);
      if (type === 'd') yield body;
      else {
        this.state = type === 'j' ? 'awaitingAnswer' : 'done';
        return type;
      }
    }
  }

  private async read(...expected: string[]) {
    const { channel, session, record } = this.peer;
    for (;;) {
      session.signal.throwIfAborted();
      const message = await channel.read(session.signal);
      if (expected.includes(message.type)) return message;
      if (message.type === 'X') throw new ConnectionGone();
      if (message.type === 'e')
        throw new SqlError('22V23', `Client error: ${recordCopyError(record, message.body)}`, 5783);
      if (message.type !== 'H' && message.type !== 'S')
        throw protocolViolation(`Unexpected message type "${message.type}" during COPY`);
    }
  }
}
