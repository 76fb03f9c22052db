import { readdir } from 'node:fs/promises';
import type { Shape, Staging, Target } from '../../core/connector.js';
import { targetNotEmpty } from '../../core/guards.js';
import { type Options, refuseOptions } from '../../core/options.js';
import type { Load, Plan, Warned } from '../../core/plan.js';
import { formatBytes, plural } from '../../core/units.js';
import { Compressor } from '../../segments/compressor.js';
import { DEFAULT_SEGMENT_SIZE } from '../../segments/cutter.js';
import { SEGMENT_NAME } from '../../segments/manifest.js';
import { ifMissing, writing } from './disk.js';
import { outputColumns, outputStyle } from './output-options.js';
import { baselineOf, currentExport, type SegmentSettings, SegmentStaging } from './segment-staging.js';

/** A local folder of gzip segments. */
export class SegmentTarget implements Target {
  private readonly settings: SegmentSettings;

  constructor(
    private readonly folder: string,
    private readonly options: Options,
    private readonly signal: AbortSignal,
  ) {
    refuseOptions(options, ['excel'], 'on segments', 'Write one file, such as out.csv');
    this.settings = {
      style: outputStyle(options),
      range: options.segmentSize ?? DEFAULT_SEGMENT_SIZE,
      compressor: new Compressor(options.gzipLevel),
      allowEmpty: options.allowEmpty,
    };
  }

  choose({ columns }: Shape): Promise<Warned<Load>> {
    const { folder, settings } = this;
    return writing(folder, async () => {
      const old = await currentExport(folder);
      if (old && this.options.mode !== 'replace') throw targetNotEmpty(folder, '--mode replace');
      const listed = new Set(old?.files.map(({ name }) => name));
      const names = (await readdir(folder).catch(ifMissing)) ?? [];
      const strays = names.filter((name) => SEGMENT_NAME.test(name) && !listed.has(name));
      const stray = `${folder} holds ${plural(strays.length, 'part file')} that no manifest lists, such as ${strays[0]}`;
      const sizes = `${formatBytes(settings.range.min)} to ${formatBytes(settings.range.max)}`;
      return {
        into: folder,
        method: 'segments',
        reason: `the target is a folder, so it gets gzip files of ${sizes}`,
        columns: outputColumns(columns),
        baseline: baselineOf(old),
        warnings: strays.length > 0 ? [`${stray}. Load by the manifest, and not by a pattern.`] : [],
      };
    });
  }

  staging(plan: Plan): Staging {
    return new SegmentStaging(this.folder, plan, this.settings, this.signal);
  }

  close(): Promise<void> {
    return this.settings.compressor.close();
  }
}
