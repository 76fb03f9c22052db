// vertica-nodejs ships no types. This is the part of 1.1.4 that we use, internals included; the version is pinned.
declare module 'vertica-nodejs' {
  import type { EventEmitter } from 'node:events';
  import type { Socket } from 'node:net';
  import type { ConnectionOptions } from 'node:tls';

  interface Node {
    host: string;
    port: number;
  }

  interface Connection extends EventEmitter {
    stream: Socket;
  }

  interface ClientConfig extends Node {
    tls_mode: 'disable';
    backup_server_node: Node[];
    connectionTimeoutMillis: number;
    keepAlive: boolean;
    keepAliveInitialDelayMillis: number;
  }

  class Client extends EventEmitter {
    constructor(config: ClientConfig);
    user: string;
    password: string;
    oauth_access_token: string;
    tls_config: ConnectionOptions | undefined;
    protocol_version: number;
    processID: number;
    secretKey: number;
    connection: Connection;
    connect(): Promise<void>;
    getStartupConf(): Record<string, string>;
    _resolveHost(node: Node): Promise<Node[]>;
  }

  const driver: { Client: typeof Client };
  export default driver;
}
