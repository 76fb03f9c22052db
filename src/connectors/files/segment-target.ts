import { normalize } from 'node:path';
import { targetNotEmpty } from '../../core/guards.js';
import { formatBytes, plural } from '../../core/units.js';
import { parseTableName } from '../../database/sql/quoting.js';
import { type OutputOptions, outputStyle } from '../../files/options.js';
import { DEFAULT_SEGMENT_SIZE } from '../../files/staging/cutter.js';
import { SEGMENT_NAME } from '../../files/staging/manifest.js';
import { outputFor } from '../../files/staging/outputs.js';
import { currentExport, type ExportPlace, SegmentStaging, WORK_NAME } from '../../files/staging/segment-staging.js';
import { chooseUnload } from '../../files/staging/unload.js';
import { objectStoreFor } from '../../files/stores/index.js';
import { localFolder } from '../../files/stores/local-folder.js';
import { expectWork } from '../../kernels/pool.js';
import { isStorePath } from '../../spi/address.js';
import { noEffect } from '../../spi/option.js';
import { isServerSide } from '../../spi/options.js';
import type { Plan } from '../../spi/plan.js';
import { registry } from '../../spi/registry.js';
import type { Choice, Incoming, Staging, Target } from '../../spi/target.js';

/** Where the segments of a folder go, and what writes them. */
export async function exportPlace(path: string, options: OutputOptions): Promise<ExportPlace> {
  // Else `..` after a link would mean one folder to the disk, and another to Node.
  const folder = !isStorePath(path) && /(^|\/)\.\.\//.test(path) ? normalize(path) : path;
  if (outputStyle(options).excel) throw noEffect('--excel', 'on segments', 'Write one file, such as out.csv');
  if (options.outDecimalSeparator)
    throw noEffect('--out-decimal-separator', 'on segments', 'Write one file, such as out.csv');
  const { into, table } = options;
  const place = {
    store: isStorePath(folder) ? await objectStoreFor(folder, 'target') : localFolder(folder + WORK_NAME),
    folder,
    output: await outputFor(options.outFormat ?? 'csv', options),
    script: registry.connectors.map(({ capabilities }) => capabilities.loadScript).find(Boolean),
    table: into ? parseTableName(into, '--into') : table && { name: parseTableName(table, '--table', true).name },
  };
  return place as ExportPlace;
}

/** A folder of segments, on this machine or in a store. */
export class SegmentTarget implements Target {
  private constructor(
    private readonly place: ExportPlace,
    private readonly options: OutputOptions,
    private readonly signal: AbortSignal,
  ) {}

  static async open(path: string, given: OutputOptions, signal: AbortSignal): Promise<SegmentTarget> {
    const options = isServerSide(given) ? { ...given, outFormat: given.outFormat ?? 'parquet' } : given;
    return new SegmentTarget(await exportPlace(path, options), options, signal);
  }

  async choose(incoming: Incoming): Promise<Choice> {
    const { place, options } = this;
    const { store, folder } = place;
    if (options.outFormat !== 'parquet') expectWork(incoming.volume.bytes ?? 0);
    const { manifest: old, id } = await currentExport(place);
    if (!options.mode.replaces) {
      if (old) throw targetNotEmpty(folder, '--mode replace');
      // A script that names no segment is the user's own, and not what a killed run left.
      const script = await store.readText(folder + place.script.name);
      if (script?.text && !/part-[\w-]+\.(csv\.gz|jsonl\.gz|parquet)/.test(script.text))
        throw targetNotEmpty(folder + place.script.name, '--mode replace');
    }
    const listed = new Set(old?.files.map(({ name }) => name));
    const names = (await store.startingWith(`${folder}part-`)).map(({ name }) => name.slice(folder.length));
    const strays = names.filter((name) => SEGMENT_NAME.test(name) && !listed.has(name));
    const stray = `${folder} holds ${plural(strays.length, 'part file')} that no manifest lists, such as ${strays[0]}`;
    const { min, max } = options.segmentSize ?? DEFAULT_SEGMENT_SIZE;
    const segments: Choice = {
      into: folder,
      method: 'segments',
      reason: `the target is a folder, so it gets ${options.outFormat === 'parquet' ? 'Parquet' : 'gzip'} files of ${formatBytes(min)} to ${formatBytes(max)}`,
      columns: await place.output.columns(incoming, { options }),
      lastPublishId: id,
      warnings: strays.length > 0 ? [`${stray}. Load by the manifest, and not by a pattern.`] : [],
    };
    return isServerSide(options) ? { ...segments, ...chooseUnload(incoming, place, options) } : segments;
  }

  staging(plan: Plan): Staging {
    return new SegmentStaging(this.place, plan, this.options, this.signal);
  }

  async close(): Promise<void> {}
}
