import { once } from 'node:events';
import { failureOf } from '../core/report.js';
import { type ServeOptions, serve } from '../service/serve.js';
import { EXIT, interruptSignal } from './exit.js';
import { createLogger } from './log.js';
import { printable } from './text.js';

export async function serveCommand({
  json,
  logLevel = 'info',
  ...options
}: ServeOptions & { json?: boolean; logLevel?: string }) {
  const log = createLogger(logLevel);
  const interrupted = once(interruptSignal(), 'abort');
  try {
    const { url, stop } = await serve({ ...options, token: process.env.BULKHAUL_TOKEN }, log);
    console.log(json ? JSON.stringify({ url }) : `Serving on ${url}`);
    await interrupted;
    log.info('stopping');
    await stop();
    return EXIT.done;
  } catch (thrown) {
    const error = failureOf(thrown);
    console.error(`error: ${printable(error.message)}`);
    if (json) console.log(JSON.stringify({ status: 'failed', error }, null, 2));
    return error.side === 'usage' ? EXIT.usage : EXIT.failed;
  }
}
