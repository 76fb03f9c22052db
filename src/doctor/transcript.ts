// The file of `doctor --report`: each check, with its statements and the server's answers.

import { readFile, writeFile } from 'node:fs/promises';
import { homedir, hostname, tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { BulkhaulError, codeOf, messageOf, usageError } from '../core/errors.js';
import { refuseLogin } from '../core/logins.js';
import type { Subject } from '../database/probes/bench.js';
import { type Exchange, stateOf } from '../database/wire/server-errors.js';
import type { Address } from '../spi/address.js';
import { Anonymiser } from './anonymiser.js';
import type { Check } from './examine.js';

const [MOST_ROWS, LONGEST_STATEMENT, LONGEST_ROW] = [5, 1500, 300];
const cut = (text: string, most: number) => (text.length > most ? `${text.slice(0, most)}… (cut)` : text);
const oneLine = (text: string) =>
  text.replace(/\s*\n\s*/g, ' ').replace(/\p{Cc}/gu, (c) => JSON.stringify(c).slice(1, -1));

/** Gives streamed rows to the statement that fetched them, where its session told of it. */
function withStreamedRows(exchanges: Exchange[]): Exchange[] {
  const joined: Exchange[] = [];
  for (const exchange of exchanges) {
    const fetched =
      exchange.streamed && joined.findLast(({ sql, streamed }) => !streamed && sql.includes(exchange.sql));
    if (fetched) Object.assign(fetched, { ...exchange, sql: fetched.sql });
    else joined.push(exchange);
  }
  return joined;
}

class Transcript {
  private readonly checks: { check: Check; exchanges: Exchange[] }[] = [];
  private pending: Exchange[] = [];

  readonly trace = (sql: string): Exchange => {
    const exchange = { sql };
    this.pending.push(exchange);
    return exchange;
  };

  /** Checks run one after another, so all that was sent since the last belongs to this one. */
  add(check: Check): void {
    this.checks.push({ check, exchanges: withStreamedRows(this.pending) });
    this.pending = [];
  }

  /** `given` holds the names that the user supplied, and `address` is how messages show the server. */
  render(given: string[], address: string): string {
    const all = this.checks.flatMap(({ exchanges }) => exchanges);
    const versions = this.checks.flatMap(({ check, exchanges }) => (check.id === 'version' && exchanges.at(-1)) || []);
    const prose = this.checks.flatMap(({ check }) => [check.title, check.consequence]).join(' ');
    const names = new Anonymiser(given, all, (exchange) => versions.includes(exchange), prose);
    const sentence = (text: string) => oneLine(names.sentence(text.replaceAll(address, 'the server')));
    const shown = new Set<string>();

    function answerTo({ rows, error }: Exchange): string[] {
      if (error) {
        const cause = error instanceof BulkhaulError && error.cause ? error.cause : error;
        return [`error ${stateOf(cause)}: ${sentence(messageOf(cause))}`];
      }
      if (!rows?.length) return ['ok'];
      const listed = rows.slice(0, MOST_ROWS).map((row) => cut(JSON.stringify(names.row(row)), LONGEST_ROW));
      return rows.length > MOST_ROWS ? [...listed, `and ${rows.length - MOST_ROWS} more`] : listed;
    }

    function render(exchange: Exchange): string[] {
      const statement = cut(
        oneLine(names.statement(exchange.sql.replace(/^\s*--.*$/gm, '')).trim()),
        LONGEST_STATEMENT,
      );
      const text = [`  > ${statement}`, ...answerTo(exchange).map((line) => `    ${line}`)].join('\n');
      if (shown.has(text)) return [];
      if (isRoutine(exchange)) shown.add(text);
      return [text];
    }

    const sections = this.checks.map(({ check: { id, result, title, detail, consequence }, exchanges }) => [
      `${result === 'fail' ? 'FAIL' : result}  ${id}: ${title}`,
      ...(detail ? [`  Seen: ${sentence(detail)}`] : []),
      ...(consequence ? [`  Consequence: ${consequence}`] : []),
      ...exchanges.flatMap(render),
    ]);
    return sections.map((lines) => `${lines.join('\n')}\n`).join('\n');
  }
}

/** What every check sends to set up its sessions and clear its tables. It is shown once. */
const isRoutine = ({ sql }: Exchange) => /^(SET|ALTER SESSION|DROP|SELECT current_(schema|database))\b/i.test(sql);

const PREFACE = `Each check is an assumption or a question. Below it are its statements, after ">", and their answers.
Names and addresses are replaced by name1, name2 and so on. Rows come only from doctor's own tables and the catalogue.`;

/** What libpq and the drivers read where an address is silent. */
const LOGIN_VARIABLE = /^(PG[A-Z]+|USER|LOGNAME)$/;

function givenNames(address: Address, { workSchema, into }: Subject): string[] {
  const place = 'host' in address ? [address.host, address.port, address.user, address.password, address.database] : [];
  const others = ('host' in address && address.others?.flatMap(({ host, port }) => [host, port])) || [];
  const path = 'path' in address ? [address.path, resolve(address.path)] : [];
  const variables = Object.entries(process.env).flatMap(([name, value]) => (LOGIN_VARIABLE.test(name) ? value : []));
  const machine = [hostname(), homedir(), tmpdir(), ...variables];
  const named = [workSchema, ...Object.values(into ?? {}), ...Object.values(address.settings)];
  return [...place, ...others, ...path, ...machine, ...named].flatMap((name) => (name ? String(name) : []));
}

/** Starts the file at once, so that a path which cannot be written does not cost a whole examination. */
export async function openReport(path: string, address: Address, subject: Subject) {
  refuseLogin(path, '--report');
  const { version } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
  const title = `bulkhaul ${version} doctor, for ${address.kind}, on Node ${process.versions.node} (${process.platform})`;
  const write = (text: string) =>
    writeFile(path, `${title}\n\n${PREFACE}\n\n${text}`).catch((error) => {
      throw usageError(
        `Cannot write the report ${path} (${codeOf(error)})`,
        'Name a file in a folder that you may write',
      );
    });
  const earlier = await readFile(path, 'latin1').catch(() => '');
  if (earlier && !/^bulkhaul \S+ doctor,/.test(earlier))
    throw usageError(`${path} exists, and is not an earlier doctor report`, 'Give --report another name');
  await write('');
  const transcript = new Transcript();
  return { transcript, write: () => write(transcript.render(givenNames(address, subject), address.shown)) };
}
