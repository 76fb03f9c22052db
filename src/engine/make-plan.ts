import { refuseWorkNames } from '../core/column-names.js';
import { BulkhaulError, joinLessons, type Lesson } from '../core/errors.js';
import type { Seat } from '../database/database.js';
import type { Start } from '../spi/cursor.js';
import type { Options } from '../spi/options.js';
import { seenBy, transformsOf } from '../spi/parse-options.js';
import { PLAN_VERSION, type Plan, type WritePlan } from '../spi/plan.js';
import type { Source, SourceDescription } from '../spi/source.js';
import type { Target } from '../spi/target.js';
import { askAbout } from '../spi/wrapped-source.js';
import { Conformer } from '../values/conform.js';
import { planFileChecks } from './checks.js';
import { planRead } from './read-source.js';
import type { TableSpec } from './table-spec.js';
import { ofRun } from './target-path.js';

interface Planning {
  run: string;
  spec: TableSpec;
  source: Source;
  target: Target;
  options: Options;
  /** The table's place in a snapshot that it shares. */
  seat?: Seat | undefined;
  lesson?: Lesson | undefined;
  signal: AbortSignal;
}

/** The source's columns as the transforms hand them on. */
export function transformed(description: SourceDescription, options: Options): SourceDescription {
  const { columns: own, measure, lengths } = description;
  const columns = transformsOf(options).reduce(
    (before, transform) => transform.columns?.(before, options, description) ?? before,
    own,
  );
  // The source cannot measure a column that a transform adds.
  const ofSource = (position: number) => (position < own.length ? position : undefined);
  return {
    ...description,
    columns: columns.map((column, position) => ({ ...column, sourceName: own[position]?.name })),
    measure: askAbout(measure, ofSource, (positions) => positions.map(() => ({ bytes: 0 }))),
    ...(lengths && { lengths: askAbout(lengths, ofSource, (positions) => positions.map(() => 0)) }),
  };
}

async function planWrite(planning: Planning, description: SourceDescription, cursorKey: string) {
  const { run, source, target, options, lesson } = planning;
  const constants = transformsOf(options).flatMap((transform) => transform.constants?.(options) ?? []);
  const listed = !!planning.spec.placement.listed;
  const incoming = { ...transformed(description, options), lesson, listed, constants, seenBy: seenBy(options) };
  const { warnings, sourceColumns = description.columns, taken, ...chosen } = await target.choose(incoming, cursorKey);
  const isTaken = (position: number) => taken?.includes(position) ?? true;
  const wanted = sourceColumns.filter((_, position) => isTaken(position));
  const added = incoming.columns
    .slice(description.columns.length)
    .filter((_, at) => isTaken(sourceColumns.length + at));
  const { columns = wanted, warnings: typeWarnings = [] } = (await source.adapt?.(wanted, chosen.columns)) ?? {};
  const sent = { ...description, columns: [...columns, ...added] };
  const write = transformsOf(options).reduce(
    (before, transform) => transform.plan?.(before, sent, options, run) ?? before,
    chosen as WritePlan,
  );
  if (write.table) refuseWorkNames(write.columns);
  planFileChecks(sent.columns, write, options);
  return { description: { ...description, columns }, added, write, warnings: [...typeWarnings, ...warnings] };
}

/** A table from a pipe cannot start again, so the values that need wider columns are looked for first. */
async function lessonOfValues(
  { source, signal }: Planning,
  description: SourceDescription,
  { columns }: WritePlan,
): Promise<Lesson | undefined> {
  if (!description.piped || !columns.some(({ widens }) => widens)) return undefined;
  const plan = await planRead(source, description);
  const conformer = new Conformer(plan.columns, columns);
  try {
    for (const chunk of plan.split.chunks)
      for await (const batch of source.read(plan, chunk, { signal })) conformer.conform(batch, () => '');
  } catch (error) {
    if (error instanceof BulkhaulError && error.lesson?.needs) return error.lesson;
    throw error;
  }
  return undefined;
}

async function describeAndChoose(planning: Planning, start: Start): ReturnType<typeof planWrite> {
  const { source, target } = planning;
  const description = await source.describe(async (table) => target.checkpoint?.(table, start.cursorKey), start);
  if (planning.options.sql) planning.spec.secrets.checkNames(description.columns, planning.options.sql);
  let [{ lesson = {} }, chosen] = [planning, await planWrite(planning, description, start.cursorKey)];
  for (;;) {
    const more = await lessonOfValues(planning, chosen.description, chosen.write);
    if (!more) break;
    lesson = joinLessons(lesson, more);
    chosen = await planWrite({ ...planning, lesson }, description, start.cursorKey);
  }
  const [unfilled] = chosen.write.table?.unfilled ?? [];
  const { since, rule } = description.increment ?? {};
  if (!unfilled || start.everything || (since === undefined && rule !== 'stamps') || rule === 'given') return chosen;
  return describeAndChoose(planning, { ...start, everything: `the rows that were loaded have no "${unfilled}" yet` });
}

/** Makes every decision, and every refusal that can be made before a write. */
export async function makePlan(planning: Planning): Promise<Plan> {
  const { run, spec, source, options, seat } = planning;
  const { cursorKey, placement, addresses } = spec;
  const { description, added, write, ...chosen } = await describeAndChoose(planning, {
    cursorKey,
    position: await seat?.position,
    everything: planning.lesson?.everything,
  });
  const { warnings, ...read } = await planRead(source, description, write);
  return {
    version: PLAN_VERSION,
    run,
    name: placement.name ?? options.table ?? options.into ?? description.table?.name ?? 'query',
    source: placement.step === 'typed' ? `${options.rawTable} in ${addresses.target.shown}` : addresses.source.shown,
    target: ofRun(addresses.target, run, options).shown,
    mode: options.mode.name,
    cursorKey,
    ...read,
    ...(added.length > 0 && { added }),
    write,
    warnings: [...new Set([read.increment?.unused ?? [], warnings, chosen.warnings].flat())],
  };
}
