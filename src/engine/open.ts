import { usageError } from '../core/errors.js';
import { isSameLogin } from '../spi/address.js';
import type { Opening, SourceOpening } from '../spi/connector.js';
import { refuseUntaken } from '../spi/option.js';
import type { Options } from '../spi/options.js';
import { transformsOf } from '../spi/parse-options.js';
import { connectorOf, isFiles, optionsAmong, registry } from '../spi/registry.js';
import type { Source } from '../spi/source.js';
import type { Target } from '../spi/target.js';
import type { TableSpec } from './table-spec.js';
import { ofRun } from './target-path.js';

/** A connector's end for that side. It refuses the options that only other connectors take there. */
function endOf<Of extends 'source' | 'target'>(side: Of, { address, options }: Opening, checked = true) {
  const connector = connectorOf(address);
  const end = connector[side];
  if (!end) throw usageError(`${connector.title} cannot be a ${side}`);
  const offered = checked ? optionsAmong(registry.connectors.map((each) => each[side])) : {};
  refuseUntaken(options, offered, end.options, (key) => {
    const [only, ...others] = registry.connectors.filter((each) => each[side]?.options[key]);
    if (isFiles(address)) return [`on a file ${side}`];
    return [others.length > 0 ? `on a database ${side}` : `on a ${side} other than ${only?.title}`];
  });
  return end;
}

/** A raw table is read with the options of the files that filled it. */
export async function openSource(opening: SourceOpening): Promise<Source> {
  const end = endOf('source', opening, !opening.raw);
  const open = transformsOf(opening.options).reduce(
    (inner, { source }) => (source ? (options) => source({ ...opening, options }, inner) : inner),
    (options: Options) => end.open({ ...opening, options }),
  );
  return open(opening.options);
}

export async function openTarget(opening: Opening): Promise<Target> {
  const { address, run, options } = opening;
  return endOf('target', opening).open({ ...opening, address: run ? ofRun(address, run, options) : address });
}

/** `options` stand in for the spec's, where the run has lowered some. */
export async function withConnectors<T>(
  spec: TableSpec,
  { options = spec.options, ...link }: Pick<Opening, 'run' | 'signal' | 'warn' | 'pool'> & { options?: Options },
  use: (source: Source, target: Target) => Promise<T>,
): Promise<T> {
  const { source: from, target: to } = spec.addresses;
  refuseUntaken(options, optionsAmong(registry.connectors), optionsAmong([from, to].map(connectorOf)), (key) => [
    `where neither side is ${registry.connectors.find((each) => each.options?.[key])?.title}`,
  ]);
  const raw = spec.placement.step === 'typed';
  const source = await openSource({ ...link, options, address: raw ? to : from, raw, local: isSameLogin(from, to) });
  let target: Target | undefined;
  try {
    target = await openTarget({ ...link, options, address: to });
    return await use(source, target);
  } finally {
    await Promise.all([source.close(), target?.close()]);
  }
}
