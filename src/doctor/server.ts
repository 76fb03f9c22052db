// What is asked of every server, each in its own words.
import { Contradicted, type Probe } from './probe.js';

export function versionProbe(sql: string): Probe<{ value(sql: string): Promise<string | undefined> }> {
  return { id: 'version', title: 'Version', run: (bench) => bench.value(sql) };
}

/** `encryption` names the protocol, or gives nothing for a connection in the clear. */
export function tlsProbe<B>(setting: string, encryption: (bench: B) => Promise<string | null | undefined>): Probe<B> {
  return {
    id: 'tls',
    title: 'The connection is encrypted',
    consequence: `The rows cross the network in the clear. Give the server a certificate, and set ${setting}`,
    optional: true,
    async run(bench) {
      const protocol = await encryption(bench);
      if (!protocol) throw new Contradicted('It has no TLS');
      return protocol;
    },
  };
}
