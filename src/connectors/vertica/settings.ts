// What a session starts with, which its user or its database may have set.

import { quoteText } from '../../database/sql/quoting.js';
import type { Session } from '../../spi/session.js';

const BINARY_LOCALE = 'en_US@collation=binary';

export async function show(session: Session, setting: string): Promise<string> {
  return (await session.query(`SHOW ${setting}`))[0]?.[1] ?? '';
}

/** Gives the function that reads a setting, which asks for it alone only if the list of all lacks it. */
export async function showAll(session: Session): Promise<(setting: string) => Promise<string>> {
  const listed = new Map((await session.query('SHOW ALL')).map(([name, value]) => [name?.toUpperCase(), value]));
  return async (setting) => listed.get(setting) ?? show(session, setting);
}

/** Undefined for a locale that compares bytes. SHOW gives its name, and then its short form in brackets. */
export function looseLocale(shown: string): string | undefined {
  const [name = ''] = shown.split(' ');
  return /collation=binary/i.test(name) ? undefined : name;
}

export async function setLocale(session: Session, locale = BINARY_LOCALE): Promise<void> {
  await session.execute(`SET LOCALE TO ${quoteText(locale)}`);
}

/** Reads what SHOW gives for IDLESESSIONTIMEOUT. Undefined for a form that we do not know. */
export function idleTimeoutMs(shown: string): number | undefined {
  if (/^(unlimited|none|)$/i.test(shown)) return Infinity;
  const parts = /^(?:(\d+)(?: days?)?(?: |$))?(?:(\d+):(\d+)(?::([\d.]+))?)?$/.exec(shown);
  if (!parts) return undefined;
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = parts.slice(1).map((part) => Number(part ?? 0));
  return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 || Infinity;
}
