// A Vertica that costs next to nothing, so that only its client is measured. The simulator behind it answers the small
// statements. A SELECT of `sales` replays the simulator's frames many times over, and a COPY is counted and discarded.
import { once } from 'node:events';
import { createWriteStream, existsSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { startVertica } from '../../test/servers/vertica/index.js';

/** While the folder `kept` exists, the input of each COPY is saved there, for the check that is not timed. */
const [rows, storedRows, kept] = process.argv.slice(2).map((arg) => Number(arg) || arg);
const simulator = await startVertica();
const captured = new Map();
/** What has been discarded since the last staging table was made, from which the loader's audit is answered. */
const load = { rows: 0, sums: [], streams: 0 };

function frame(type, body = Buffer.alloc(0)) {
  const head = Buffer.alloc(5, type);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, body]);
}

const joined = (frames) => Buffer.concat(frames.map(({ whole }) => whole));

/** Until its start-up message, a client's frames have no type. */
async function* framesOf(socket, typed) {
  let [held, size, wanted] = [[], 0, 0];
  for await (const piece of socket) {
    held.push(piece);
    size += piece.length;
    if (size < wanted) continue;
    let bytes = Buffer.concat(held);
    for (;;) {
      const lead = typed ? 1 : 0;
      wanted = lead + (bytes.length < lead + 4 ? 4 : bytes.readInt32BE(lead));
      if (bytes.length < wanted) break;
      yield { type: typed ? String.fromCharCode(bytes[0]) : '', whole: bytes.subarray(0, wanted) };
      typed ||= wanted > 16;
      bytes = bytes.subarray(wanted);
    }
    [held, size] = [[bytes], bytes.length];
  }
}

function countLines(bytes) {
  let count = 0;
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) count++;
  return count;
}

function rewritten(sql) {
  if (/^CREATE TABLE \S+staging_[\da-f]+" /.test(sql)) Object.assign(load, { rows: 0, sums: [] });
  const [, sums] = /"details":(\[[\d,]*\])/.exec(sql) ?? [];
  if (sums) load.sums = JSON.parse(sums).map((sum, at) => sum + (load.sums[at] ?? 0));
  if (/^SELECT COUNT\(\*\), SUM\(OCTET/.test(sql)) return `SELECT ${[load.rows, ...load.sums]}`;
  if (/^INSERT INTO \S+"discard"/.test(sql)) return `SELECT ${load.rows}`;
  return /^SELECT COUNT\(\*\) FROM \S+"sales"$/.test(sql) ? `SELECT ${rows}` : sql;
}

async function serve(client, upstream) {
  const send = async (bytes) => client.write(bytes) || once(client, 'drain');
  const replies = framesOf(upstream, true);
  async function ask(request) {
    upstream.write(request);
    const frames = [];
    while (frames.at(-1)?.type !== 'Z') frames.push((await replies.next()).value);
    return frames;
  }
  const query = (sql) => ask(frame('Q', Buffer.from(`${sql}\0`)));

  async function replay(sql, binary) {
    if (!captured.has(binary)) {
      const frames = await query(sql);
      captured.set(binary, [frames.slice(0, 1), frames.slice(1, -2), frames.slice(-2)].map(joined));
    }
    const [head, body, tail] = captured.get(binary);
    await send(head);
    for (let sent = 0; sent < rows; sent += storedRows) await send(body);
    await send(tail);
  }

  let binary;
  let copy;
  for await (const { type, whole } of framesOf(client, false)) {
    const sql = type === 'Q' ? whole.toString('utf8', 5, whole.length - 1).replace(/\/\*\+.*?\*\/ /, '') : '';
    if (type === '') {
      binary = whole.includes('binary_data_protocol\x001');
      await send(whole.length > 16 ? joined(await ask(whole)) : 'N');
    } else if (sql.startsWith('COPY')) {
      copy = { rows: 0, file: existsSync(kept) && createWriteStream(join(kept, String(load.streams++))) };
      await send(Buffer.concat([(await query('SELECT 0'))[0].whole, frame('F', Buffer.alloc(4))]));
    } else if (type === 'F') {
      await send(frame('G', Buffer.alloc(3)));
    } else if (type === 'd') {
      copy.rows += countLines(whole.subarray(5));
      if (copy.file && !copy.file.write(whole.subarray(5))) await once(copy.file, 'drain');
    } else if (type === 'j') {
      await send(frame('J'));
    } else if (type === 'c') {
      if (copy.file) await once(copy.file.end(), 'close');
      load.rows += copy.rows;
      await send(joined((await query(`SELECT ${copy.rows}`)).slice(1)));
    } else if (/^SELECT "id", .* FROM \S*"sales"$/.test(sql)) {
      await replay(sql, binary);
    } else if (type === 'Q') {
      await send(joined(await query(rewritten(sql))));
    }
  }
}

const listener = createServer({ noDelay: true }, (client) => {
  const upstream = connect(simulator.port, '127.0.0.1').setNoDelay();
  serve(client, upstream)
    .catch(() => {})
    .finally(() => [client, upstream].map((socket) => socket.destroy()));
}).listen(0, '127.0.0.1');
await once(listener, 'listening');
console.log(
  JSON.stringify({ simulator: simulator.url, cheap: `vertica://dbadmin@127.0.0.1:${listener.address().port}/vdb` }),
);
