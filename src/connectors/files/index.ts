import { usageError } from '../../core/errors.js';
import { formatOptions, segmentOptions, styleOptions, typeOptions, windowOptions } from '../../files/options.js';
import { FileSet } from '../../files/source/file-set.js';
import { storeFor } from '../../files/stores/index.js';
import { isStorePath, type LocalAddress } from '../../spi/address.js';
import type { Connector, Opening, SourceOpening } from '../../spi/connector.js';
import { type Declaring, noEffect, type OptionSet, pick, refuseUntaken, under } from '../../spi/option.js';
import { oneOf } from '../../spi/option-kinds.js';
import { commonOptions, isServerSide, sharedOptions } from '../../spi/options.js';
import { optionsAmong, registry } from '../../spi/registry.js';
import type { Source } from '../../spi/source.js';
import type { Target } from '../../spi/target.js';
import { serverFiles } from './server-files.js';

const STORES = {
  s3: { root: /^s3:\/\/[\w.-]+\//, form: 's3://bucket/path' },
  azure: { root: /^azure:\/\/[a-z\d]+\/[a-z\d$-]+\//, form: 'azure://account/container/path' },
};

/** A ? is a wildcard and an = is common in keys, so a signed URL is known by the names of its settings. */
const SIGNED = /[?&;](sig|sv|x-amz-[\w-]+|[\w-]*(signature|secret|token|password|(access|account)_?key)[\w-]*)=/i;

/** The server's own parser has these, and its connector says with which values. */
const SERVER_TAKES = ['header', 'null', 'emptyRows', 'flex'];

function declareReading() {
  const names = registry.formats.flatMap((format) => Object.keys(format.names));
  const format = oneOf(names, `the format to read: ${names.join(', ')} (default: by the extension, else csv)`);
  return { ...windowOptions, ...under('Files in:', { format }), ...(optionsAmong(registry.formats) as object) };
}

/** By the number of formats, which are only ever added. Each table of a run asks for them. */
const declared: ReturnType<typeof declareReading>[] = [];

const source = {
  get options() {
    declared[registry.formats.length] ??= declareReading();
    return declared[registry.formats.length] as ReturnType<typeof declareReading>;
  },
  async open({ address, options, signal }: SourceOpening): Promise<Source> {
    const { path } = address as LocalAddress;
    if (isServerSide(options)) {
      const [offered, when] = [{ ...this.options, chunks: commonOptions.chunks }, 'on files that the server reads'];
      refuseUntaken(options, offered, pick(offered as OptionSet, ...SERVER_TAKES), () => [when, 'Leave --method out']);
      return serverFiles(path);
    }
    const batched = await (await import('../../files/batches/log.js')).hasBatches(path);
    if (batched || (await (await import('./segment-folder.js')).isSegmentFolder(path))) {
      refuseUntaken(options, this.options, typeOptions, 'on segments, whose manifest says how they are written');
      if (batched) return new (await import('./batch-source.js')).BatchSource(path, options, signal);
      return new (await import('./segment-source.js')).SegmentSource(path, options, signal);
    }
    const files = new FileSet(path, await storeFor(path), options, signal);
    try {
      const format = await files.format();
      refuseUntaken(
        options,
        optionsAmong(registry.formats),
        format.options ?? {},
        `on a file source of ${format.title}`,
      );
      return await format.read(files, options, signal);
    } catch (error) {
      await files.close();
      throw error;
    }
  },
};

const target = {
  options: { ...pick(sharedOptions, 'into', 'cursor'), ...formatOptions, ...segmentOptions, ...styleOptions },
  async open({ address, run, options, signal }: Opening): Promise<Target> {
    const { path } = address as LocalAddress;
    const { method, mode } = options;
    const isFolder = /[/\\]$/.test(path);
    const isUnloaded = method === 'server' && isFolder && !options.cursor;
    if (method !== 'auto' && !isUnloaded)
      throw noEffect(
        '--method',
        'on a file target',
        'Leave it out. Only a whole export to a folder takes --method server',
      );
    if (options.cursor) {
      if (!isFolder) throw usageError('One file has no place to keep a cursor', 'End the target in / to get batches');
      if (!mode.appends)
        throw usageError(
          `With --cursor each load adds a batch to the folder, so --mode ${mode.name} cannot be used`,
          'Leave --mode out',
        );
      return (await import('./batch-target.js')).BatchTarget.open(path, run, options, signal);
    }
    if (!mode.whole)
      throw usageError(
        `A file target is written whole, so --mode ${mode.name} cannot be used`,
        'Use --mode replace or a new target, or add batches to a folder with --cursor',
      );
    if (isFolder) {
      await (await import('./batch-target.js')).refuseBatches(path, options);
      return (await import('./segment-target.js')).SegmentTarget.open(path, options, signal);
    }
    if (isStorePath(path))
      throw usageError(`${path} is not a folder, and S3 and Azure take only a folder of segments`, 'End it in /');
    return (await import('./file-target.js')).FileTarget.open(path, options, signal);
  },
};

export const files: Connector & Declaring<typeof source.options & typeof target.options> = {
  name: 'file',
  title: 'files',
  schemes: [],
  capabilities: { files: true, threadedWrites: true },
  parse: (path) => ({ kind: 'file', path, settings: {}, shown: path }),
  source,
  target,
};

/** Away from its run, a chunk would have to send the tail of its segments to the store and back, so threads write none. */
export const objectStores = Object.entries(STORES).map(
  ([kind, { root, form }]): Connector => ({
    ...files,
    name: kind,
    schemes: [`${kind}://`],
    capabilities: { files: true },
    parse(text, side) {
      const path = kind + text.slice(kind.length);
      if (!root.test(path) || SIGNED.test(path))
        throw usageError(
          `The ${side} address is not in the form ${form}`,
          'Write it in that form, with no credentials in it',
        );
      // On the way to the store, a URL loses these.
      if (/\/\.\.?(\/|$)/.test(path))
        throw usageError(`The ${side} address has . or .. as a folder`, 'Spell the path out');
      return { kind, path, settings: {}, shown: path };
    },
  }),
);
