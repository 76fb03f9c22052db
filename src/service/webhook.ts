import { unescape as decode } from 'node:querystring';
import { codeOf } from '../core/errors.js';
import { plural } from '../core/units.js';
import type { WebhookKey } from '../job/file.js';
import type { Report } from '../spi/report.js';

const TIMEOUT_MS = 10_000;

export const webhookFor = ({ status }: Report): WebhookKey => (status === 'succeeded' ? 'on_success' : 'on_failure');

function chatLine(job: string, report: Report): string {
  const { status, error, tables, days = [report] } = report;
  const rows = days.flatMap((day) => day.tables).reduce((sum, { rowsLoaded }) => sum + rowsLoaded, 0);
  if (status === 'succeeded') return `bulkhaul: ${job} succeeded. It loaded ${plural(rows, 'row')}.`;
  const failed = tables.filter((table) => table.status === 'failed').map(({ name }) => name);
  return `bulkhaul: ${job} failed${failed.length > 0 ? ` at ${failed.join(', ')}` : ''}. ${error?.message}`;
}

/** Gives what went wrong, if anything. That is never an error's own text, which may quote the URL. */
export async function callWebhook(
  address: string,
  job: string,
  report: Report,
  timeoutMs = TIMEOUT_MS,
): Promise<string | undefined> {
  const { run, date = null, status, error, tables } = report;
  const [url, key] = [new URL(address), webhookFor(report)];
  const login = (url.username || url.password) && Buffer.from(decode(`${url.username}:${url.password}`));
  Object.assign(url, { username: '', password: '' });
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(login && { authorization: `Basic ${login.toString('base64')}` }),
      },
      body: JSON.stringify({
        text: chatLine(job, report),
        job,
        run,
        date,
        status,
        error,
        tables: tables.map(({ name, status, error }) => ({ name, status, error })),
      }),
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    });
    await response.body?.cancel();
    return response.ok ? undefined : `The ${key} webhook answered ${response.status}.`;
  } catch (thrown) {
    const { name, cause } = thrown as Error;
    if (name === 'TimeoutError') return `The ${key} webhook did not answer within ${timeoutMs / 1000} s.`;
    return `The ${key} webhook could not be reached (${codeOf(cause) || name}).`;
  }
}
