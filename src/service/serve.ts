import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { messageOf, usageError } from '../core/errors.js';
import { stateFolder } from '../state/database.js';
import { Access } from './access.js';
import { createHttp } from './http.js';
import { Service } from './service.js';

export interface ServeOptions {
  folder: string;
  host?: string;
  port?: string;
  allowHost?: string;
  keepDays?: string;
  state?: string;
  token?: string | undefined;
}

export async function serve(options: ServeOptions, log: Logger): Promise<{ url: string; stop(): Promise<void> }> {
  const { folder, host = '127.0.0.1', port = '8470', allowHost, keepDays = '90', state, token } = options;
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw usageError('--port must be a whole number from 0 to 65535');
  if (!/^[1-9]\d{0,4}$/.test(keepDays)) throw usageError('--keep-days must be a whole number from 1 to 99999');
  const access = new Access(host, allowHost?.split(',').map((name) => name.trim()) ?? [], token);
  const service = new Service(folder, stateFolder(state), log);
  const http = createHttp(service, access);
  await http.listen({ host, port: Number(port) }).catch((error) => {
    service.close();
    throw usageError(`Cannot listen: ${messageOf(error)}`, 'Choose another --host or --port');
  });
  service.start(Number(keepDays));
  const bound = http.server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async stop() {
      await service.stop();
      await http.close();
      service.close();
    },
  };
}
