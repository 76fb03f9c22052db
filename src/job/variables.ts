// A job's own variables: its `vars`, the values that `--var` gives them, and the date.

import { addDays, dayAt, isDay } from '../core/days.js';
import { usageError } from '../core/errors.js';
import { asWritten, type RunVariables, replaceVariables, substitute } from '../core/variables.js';
import { connectorFor, encodedIn, substituteAddress } from '../spi/registry.js';
import type { RunInputs } from '../spi/run-inputs.js';
import { isPlain } from '../spi/secret-variables.js';
import { isNull, type JobDocument } from './document.js';

/** What becomes of a value there: it is stored with the run, stored only if it is plain, or never stored. */
type Exposure = 'stored' | 'sql' | 'secret';

interface Expansion {
  /** Is told of each value of `--var`, and gives what stands for it. */
  given(name: string, value: string, encoded: boolean): string;
  isAddress?: boolean;
  /** The text lies in a URL's login or settings. */
  encoded?: boolean;
  /** The variables whose defaults are being put in. Within its own default, a name is the environment's. */
  within: string[];
}

export class JobVariables {
  /** Provisional until the job's zone is read. */
  date: string;
  /** Whether any text has used the date. */
  dated = false;
  readonly given: RunVariables;
  private readonly defaults = new Map<string, string>();
  private readonly exposures = new Map<string, Exposure[]>();

  constructor(document: JobDocument, inputs: RunInputs) {
    this.date = inputs.date ?? dayAt(inputs.firedAt ?? Date.now(), undefined);
    this.given = inputs.var ?? {};
    const declared = document.attempt(() => document.mapping(document.root.vars, ['vars'])) ?? {};
    for (const [name, value] of Object.entries(declared)) {
      const path = ['vars', name];
      if (name === 'date')
        document.note(document.error(path, "the name date is reserved for the run's date", 'Choose another name'));
      else if (!/^\w+$/.test(name)) document.note(document.error(path, `"${name}" must be letters, digits and _`));
      else if (typeof value !== 'string') document.note(document.error(path, `${name} must be one value`));
      this.defaults.set(name, typeof value !== 'string' ? 'unread' : isNull(value) ? '' : value);
    }
  }

  get names(): string[] {
    return [...this.defaults.keys()];
  }

  value(text: string, exposure: Exposure = 'stored'): string {
    return substitute(this.template(text, exposure), this.given);
  }

  /** Leaves those variables in that may be secrets: the environment's, and most values of `--var`. */
  template(text: string, exposure: Exposure): string {
    const given = (name: string, value: string) => {
      this.expose(name, exposure);
      return (exposure === 'secret' ? isDay : isPlain)(value) ? value : `\${${name}}`;
    };
    return this.expand(text, { given, within: [] });
  }

  /** Leaves only the environment's variables in. A password from `--var` is then like one that was typed there. */
  address(text: string): string {
    const used: string[] = [];
    const given = (name: string, value: string, encoded: boolean) => {
      used.push(name);
      return encoded ? encodeURIComponent(value) : asWritten(value);
    };
    const template = this.expand(text, { given, isAddress: true, within: [] });
    const address = substituteAddress(template);
    const isServer = address.includes('://') && !connectorFor(address)?.capabilities.files;
    for (const name of used) this.expose(name, isServer ? 'secret' : 'stored');
    // Behind a variable that holds the scheme, a password would not be recognised as one.
    const isDisguised = isServer && used.length > 0 && !template.includes('://') && /[@=]/.test(template);
    return isDisguised ? asWritten(address) : template;
  }

  /** Whether a path starts with a value of `--var`. */
  startsWithGiven(text: string): boolean {
    return Object.hasOwn(this.given, /^(?:\w+:)?\$\{(\w+)/.exec(text)?.[1] ?? '');
  }

  /** Whether a value of `--var` is no secret, to judge by where it has been used. */
  mayStore(name: string): boolean {
    const [value = '', exposures = []] = [this.given[name], this.exposures.get(name)];
    return !value || isDay(value) || exposures.includes('stored') || (isPlain(value) && !exposures.includes('secret'));
  }

  private expose(name: string, exposure: Exposure): void {
    this.exposures.set(name, [...new Set([...(this.exposures.get(name) ?? []), exposure])]);
  }

  private expand(text: string, how: Expansion): string {
    const isEncodedAt = how.isAddress ? encodedIn(text) : () => false;
    const literal = (written: string) => (how.encoded ? encodeURIComponent(written.replaceAll('$${', '${')) : written);
    return replaceVariables(
      text,
      ({ name, fallback, at }) => {
        const [isDate, days = 0] = /^date(?:([+-]\d+)d)?$/.exec(name) ?? [];
        if (isDate) return this.dayAfter(Number(days));
        if (!this.defaults.has(name) || how.within.includes(name))
          return `\${${name}${fallback === undefined ? '' : `:-${this.expand(fallback, { ...how, encoded: false })}`}}`;
        const encoded = how.encoded || isEncodedAt(at);
        const isGiven = Object.hasOwn(this.given, name);
        const value = isGiven ? this.given[name] : this.defaults.get(name);
        if (value && isGiven) return how.given(name, value, encoded);
        if (value) return this.expand(value, { ...how, encoded, within: [...how.within, name] });
        if (fallback !== undefined) return this.expand(fallback, { ...how, encoded });
        throw usageError(`The variable ${name} has no value`, `Give it a default under vars, or --var ${name}=VALUE`);
      },
      literal,
    );
  }

  private dayAfter(days: number): string {
    // To the first release the name was the environment's, so a job that exports it must not load another day unawares.
    if (process.env.date && process.env.date !== this.date)
      throw usageError(
        "The environment has a variable named date, which differs from the run's date",
        'Unset it, and give the day with --date',
      );
    this.dated = true;
    return addDays(this.date, days);
  }
}
