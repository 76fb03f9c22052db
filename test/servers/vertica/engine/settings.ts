import { fold, sameName } from '../bytes.js';
import { SqlError, syntaxError, unsupported } from '../errors.js';
import { spellIdentifier } from '../sql/spell.js';
import type { Style } from '../types/text.js';
import { zoneNamed } from '../types/zone.js';
import type { DatabaseOptions } from './database.js';
import { showLocale } from './locale.js';

/** Not UTC, to catch a client that forgets to set its zone. */
const DEFAULT_ZONE = 'America/New_York';

const AWS_PARAMETERS = ['AWSAuth', 'AWSRegion', 'AWSEndpoint', 'AWSEnableHttps', 'AWSSessionToken'] as const;
export type AwsParameters = Partial<Record<(typeof AWS_PARAMETERS)[number], string>>;

/**
 * What SHOW ALL lists.
 * SHOW gives a name and a setting, and SHOW ALL a row for each. Vendor: SHOW (9.2), SHOW SESSION (10.1).
 */
export const SHOWN = [
  'locale',
  'autocommit',
  'standard_conforming_strings',
  'datestyle',
  'timezone',
  'search_path',
  'idlesessiontimeout',
  'transaction_isolation',
];

function choose(setting: string, value: string, yes: RegExp, no: RegExp): boolean {
  if (yes.test(fold(value))) return true;
  if (no.test(fold(value))) return false;
  throw new SqlError('22023', `Invalid value for parameter ${setting}: "${value}"`);
}

// A session starts with autocommit off, under READ COMMITTED unless the options say otherwise.
export class Settings implements Style {
  zone = zoneNamed(DEFAULT_ZONE);
  intervalUnits = false;
  standardStrings = true;
  autocommit = false;
  locale: string;
  isolation: string;
  private givenPath: string[];

  resourcePool = 'general';
  readonly aws: AwsParameters = {};

  constructor(
    private readonly user: string,
    private readonly server: DatabaseOptions,
    private readonly isDenied: (schema: string) => boolean,
  ) {
    this.givenPath = server.searchPath;
    this.locale = server.locale;
    this.isolation = server.isolation;
  }

  /**
   * A schema that the user may not use is skipped.
   * The search path skips a missing schema too. Vendor: SET SEARCH_PATH (11.0).
   */
  get searchPath(): string[] {
    return this.givenPath.map((name) => (name === '$user' ? this.user : name)).filter((name) => !this.isDenied(name));
  }

  show(setting: string): string {
    const { idleTimeoutMs } = this.server;
    const values: Record<string, string> = {
      autocommit: this.autocommit ? 'on' : 'off',
      locale: showLocale(this.locale),
      transaction_isolation: this.isolation,
      standard_conforming_strings: this.standardStrings ? 'on' : 'off',
      datestyle: 'ISO, MDY',
      timezone: this.zone.name,
      search_path: [...this.givenPath, 'v_catalog', 'v_monitor', 'v_internal'].map(spellIdentifier).join(', '),
      // Guess: SHOW gives an interval such as `00:10`, or UNLIMITED (doctor: `idle-timeout`).
      idlesessiontimeout: idleTimeoutMs
        ? new Date(idleTimeoutMs)
            .toISOString()
            .slice(11, 23)
            .replace(/(:00)?\.000$/, '')
        : 'UNLIMITED',
    };
    const value = values[setting];
    if (value === undefined) throw new SqlError('42704', `Unrecognized configuration parameter "${setting}"`);
    return value;
  }

  /** Applies ALTER SESSION. No value clears the parameter. */
  alter(name: string, value?: string): void {
    // It changes what a join costs, which the simulator does not model.
    // A session may set JoinDefaultTupleFormat. Vendor: Joining variable length string data (24.2).
    // Guess: its values are `fixed` and `variable`.
    if (sameName(name, 'JoinDefaultTupleFormat')) return void choose(name, value ?? 'fixed', /^variable$/, /^fixed$/);
    const parameter = AWS_PARAMETERS.find((known) => sameName(known, name));
    if (!parameter) throw new SqlError('42704', `Unknown configuration parameter ${name}`);
    if (parameter === 'AWSEnableHttps' && value !== undefined) choose(parameter, value, /^1$/, /^0$/);
    this.aws[parameter] = value;
  }

  /**
   * Applies a SET statement, and gives the parameter to report to the client, if there is one.
   * Guess: any workload name passes, and every user may use every pool.
   */
  set(setting: string, values: string[]): [name: string, value: string] | undefined {
    const [value = ''] = values;
    const isOn = () => choose(setting, value, /^(on|true)$/, /^(off|false)$/);
    switch (setting) {
      case 'timezone':
        this.zone = zoneNamed(fold(value) === 'default' ? DEFAULT_ZONE : value);
        return ['timezone', this.zone.name];
      case 'autocommit':
        this.autocommit = isOn();
        return ['auto_commit', this.autocommit ? 'on' : 'off'];
      case 'standard_conforming_strings':
        this.standardStrings = isOn();
        return [setting, this.standardStrings ? 'on' : 'off'];
      case 'intervalstyle':
        this.intervalUnits = choose(setting, value, /^units$/, /^plain$/);
        return undefined;
      case 'search_path':
        this.givenPath = values;
        return undefined;
      case 'locale':
        this.locale = value;
        return ['client_locale', value];
      case 'transaction_isolation':
        this.isolation = value;
        return undefined;
      case 'resource_pool': {
        const wanted = fold(value) === 'default' ? 'general' : value;
        const pool = this.server.resourcePools.find((name) => sameName(name, wanted));
        if (!pool) throw new SqlError('42704', `Resource pool "${value}" does not exist`);
        this.resourcePool = pool;
        return undefined;
      }
      case 'workload':
        if (!this.server.version.workloads) throw syntaxError('Syntax error at or near "WORKLOAD"');
        return undefined;
      case 'datestyle':
        if (!/^((iso|mdy|dmy|ymd)(, *|$))+$/i.test(values.join())) throw unsupported('a DATESTYLE other than ISO');
        return undefined;
      default:
        throw new SqlError('42704', `Unrecognized configuration parameter "${setting}"`);
    }
  }
}
