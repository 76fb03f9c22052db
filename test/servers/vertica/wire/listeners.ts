import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';

const ATTEMPTS = 10;

export const listenAddress = (node: number) => `127.0.0.${node + 1}`;

/** One listener for each node, all on one port. */
export async function listen(nodes: number, wanted: number, accept: (socket: Socket, node: number) => void) {
  for (let attempt = 1; ; attempt++) {
    const listeners: Server[] = [];
    let port = wanted;
    try {
      for (let node = 0; node < nodes; node++) {
        const listener = createServer({ noDelay: true }, (socket) => accept(socket, node));
        await once(listener.listen(port, listenAddress(node)), 'listening');
        listeners.push(listener);
        port = (listener.address() as AddressInfo).port;
      }
      return { listeners, port };
    } catch (error) {
      for (const listener of listeners) listener.close();
      // A port that is free on the first address may be taken on another.
      if (wanted !== 0 || attempt === ATTEMPTS) throw error;
    }
  }
}
