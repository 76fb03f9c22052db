import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { hasSecret, identityOf, isSameLogin, parseAddress, storableAddress } from '../core/address.js';
import type { Source, Target } from '../core/connector.js';
import { type CopyOptions, type Options, parseOptions } from '../core/options.js';
import type { Identity } from '../run/make-plan.js';
import type { Task } from '../state/history.js';
import { openSource, openTarget } from './connectors.js';

const fingerprint = (parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** One table's options, checked, with what can be said of them without connecting. */
export class Job {
  readonly options: Options;
  private readonly addresses;

  constructor(private readonly given: CopyOptions) {
    this.options = parseOptions(given);
    this.addresses = { source: parseAddress(given.source, 'source'), target: parseAddress(given.target, 'target') };
  }

  /** A cursor describes one selection of one source. Under another it could skip rows, so that starts over. */
  private get feed(): string {
    const { table, sql, where, cursor, mode } = this.options;
    const { source } = this.addresses;
    // Who logs in, and with what search path, decides which table a name means and which rows it shows.
    const viewer = 'user' in source ? [source.settings.user ?? source.user, source.settings.options] : [];
    return fingerprint([identityOf(source), ...viewer, table, sql, where, cursor, mode]);
  }

  get route(): string {
    const { source, target } = this.addresses;
    const { into, table } = this.options;
    return fingerprint([identityOf(target), target.kind === 'file' ? '' : (into ?? table ?? identityOf(source))]);
  }

  identity(run: string): Identity {
    return { run, source: this.addresses.source.shown, target: this.addresses.target.shown, feed: this.feed };
  }

  get task(): Task {
    const { given, addresses } = this;
    const [source, target] = [
      storableAddress(given.source, addresses.source),
      storableAddress(given.target, addresses.target),
    ];
    const typed = (side: 'source' | 'target') => hasSecret(addresses[side]) && !given[side].startsWith('env:');
    return {
      options: {
        ...given,
        source,
        target,
        state: undefined,
        rejectsDir: given.rejectsDir && resolve(given.rejectsDir),
      },
      identities: { source: identityOf(addresses.source), target: identityOf(addresses.target) },
      stripped: (['source', 'target'] as const).filter(typed),
    };
  }

  async withConnectors<T>(signal: AbortSignal, use: (source: Source, target: Target) => Promise<T>): Promise<T> {
    const local = isSameLogin(this.addresses.source, this.addresses.target);
    const source = await openSource(this.addresses.source, this.options, signal, local);
    let target: Target | undefined;
    try {
      target = await openTarget(this.addresses.target, this.options, signal);
      return await use(source, target);
    } finally {
      await Promise.all([source.close(), target?.close()]);
    }
  }
}
