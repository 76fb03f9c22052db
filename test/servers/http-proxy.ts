// Stands between the product and an object store, to record requests and cut connections.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { onTestFinished, vi } from 'vitest';

/**
 * Points the product at the proxy until the test ends. `decide` sees each request as `METHOD url`, may wait, and gives
 * `upload` or `download` to cut that body short, `reply` to lose the answer, or a status to answer with.
 */
export async function proxyStore(store, decide = (_line: string): unknown => undefined) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers, socket } = incoming;
    requests.push(`${method} ${url}`);
    const fault = await decide(`${method} ${url}`);
    if (fault === 'upload') return incoming.once('data', () => socket.destroy());
    if (typeof fault === 'number') return incoming.resume().on('end', () => outgoing.writeHead(fault).end());
    const upstream = request(store.endpoint + url, { method, headers, agent: false }, (reply) => {
      reply.on('error', () => socket.destroy());
      if (fault === 'reply') return socket.destroy();
      outgoing.writeHead(reply.statusCode, reply.headers);
      if (fault !== 'download') return reply.pipe(outgoing);
      reply.once('data', (bytes) => {
        reply.pause();
        outgoing.write(bytes.subarray(0, bytes.length >> 1));
        setTimeout(() => socket.destroy(), 30);
      });
    });
    outgoing.on('close', () => upstream.destroy());
    incoming.pipe(upstream.on('error', () => socket.destroy()));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  for (const [name, value] of Object.entries(store.envFor(`http://127.0.0.1:${server.address().port}`))) {
    vi.stubEnv(name, value);
  }
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return requests;
}

/** A `decide` that strikes the first requests that match. */
export function striking(pattern: RegExp, fault, times = 1) {
  return (line) => (pattern.test(line) && times-- > 0 ? fault : undefined);
}
