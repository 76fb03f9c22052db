import { usageError } from '../../core/errors.js';
import type { Executor, Runner } from '../../spi/executor.js';
import type { Option } from '../../spi/option.js';
import { sharedOptions } from '../../spi/options.js';
import { connectorOf, substituteAddress } from '../../spi/registry.js';
import { parseQueueAddress } from './address.js';

const WITHOUT = 'Leave --queue out';

const queue = {
  ...sharedOptions.queue,
  // Before it is stored, since a mistake in it can put a password where nothing looks for one.
  check: ({ queue }) => void (String(queue).startsWith('env:') || parseQueueAddress(substituteAddress(String(queue)))),
} satisfies Option;

/** Hands each attempt to the processes of `bulkhaul worker`, through BullMQ. */
export const workers = {
  name: 'workers',
  options: { queue },

  check({ options, addresses, hasTypedPassword }) {
    for (const address of options.queue ? Object.values(addresses) : []) {
      const { title, capabilities } = connectorOf(address);
      if (capabilities.embedded) throw usageError(`A ${title} file cannot be opened by workers`, WITHOUT);
      if (address.shown === '-') throw usageError('Workers cannot use standard input or output', WITHOUT);
    }
    if (!options.queue || !hasTypedPassword) return;
    throw usageError(
      'An address has a password typed in it, which would be stored in Redis',
      'Give the address as env:NAME, or with a variable',
    );
  },

  async open(errand): Promise<Runner | undefined> {
    const { write, snapshot, split } = errand.plan;
    if (!errand.options.queue) return undefined;
    if (write.ordered)
      throw usageError('Workers cannot share the writing of one file', `${WITHOUT}, or write segments to a folder`);
    if (!errand.joinable) throw usageError("Workers cannot read Parquet, JSON Lines or a program's rows", WITHOUT);
    if (snapshot.kind !== 'sessions') return (await import('./dispatcher.js')).RedisDispatcher.open(errand);
    // The run itself reads the one chunk of a snapshot that cannot leave it.
    if (split.chunks.length === 1) return undefined;
    throw usageError("This database's snapshot cannot be shared with workers", `${WITHOUT}, or use --snapshot none`);
  },
} satisfies Executor;
