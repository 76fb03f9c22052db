import { parseArgs } from 'node:util';
import { type FaultOptions, type Quirk, startVertica } from './index.js';
import type { VersionName } from './versions.js';

function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^\d+$/.test(text)) throw new Error(`--${flag} needs a whole number, not "${text}"`);
  return text === undefined ? undefined : Number(text);
}

/** The options of `fault()` as JSON, with `on` as the source of a case-insensitive pattern and `frames` in hex. */
function parseFault(json: string): FaultOptions {
  const { on, frames, ...rest } = JSON.parse(json);
  if (typeof on !== 'string') throw new Error('--fault needs "on", a pattern for the statement');
  return { ...rest, on: new RegExp(on, 'i'), frames: frames && Buffer.from(frames, 'hex') };
}

try {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: {
      port: text,
      version: text,
      nodes: text,
      user: text,
      password: text,
      database: text,
      'wos-bytes': text,
      quirk: { type: 'string', multiple: true },
      fault: { type: 'string', multiple: true },
    },
  });
  const simulator = await startVertica({
    port: wholeNumber('port', values.port),
    version: values.version as VersionName | undefined,
    nodes: wholeNumber('nodes', values.nodes),
    quirks: values.quirk as Quirk[] | undefined,
    user: values.user,
    password: values.password,
    database: values.database,
    wosBytes: wholeNumber('wos-bytes', values['wos-bytes']),
  });
  for (const fault of values.fault ?? []) simulator.fault(parseFault(fault));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => simulator.close().then(() => process.exit(0)));
  console.error(simulator.url);
  console.log('ready');
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(2);
}
