import type { Seat } from '../database/database.js';
import { isUnlisted } from './patterns.js';
import { type Setting, SharedMoment } from './shared-moment.js';
import { type SourceGroup, sourceGroupsOf } from './source-groups.js';
import type { Entry } from './table-spec.js';

/** What a table has to do with the others that read its source. */
export interface Company {
  /** Absent for a table that is alone. */
  enter?: (() => Promise<Seat>) | undefined;
  /** For a new plan. */
  warnings: string[];
}

const isPublishing = ({ record: { phase } }: Entry) => phase === 'publishing' || phase === 'published';

const laterThan = ({ record: { report } }: Entry) =>
  `${report.name} was read before the run stopped, so this table is read from a later snapshot. Start a new run to read both from the same one.`;

/** Sorts the tables of a run into those that share a snapshot. */
export class Moments {
  private asking: Promise<(SourceGroup | undefined)[]> | undefined;
  private groups: (SourceGroup | undefined)[] = [];
  private readonly moments = new Map<string, Promise<SharedMoment | undefined>>();
  private readonly left = new Set<number>();
  /** The positions of the tables that an earlier process read. */
  private readonly earlier: number[];

  constructor(
    private readonly entries: Entry[],
    private readonly setting: Omit<Setting, 'written'>,
    private readonly list: (position: number) => Promise<void>,
  ) {
    this.earlier = [...entries.keys()].filter((position) => isPublishing(entries[position] as Entry));
  }

  /** The first table to come takes the snapshot for all. */
  async companyOf(position: number): Promise<Company> {
    const { entries, moments } = this;
    if (entries.length === 1 && !isUnlisted(this.at(0).spec)) return { warnings: [] };
    this.asking ??= sourceGroupsOf(entries, this.setting.signal);
    this.groups = await this.asking;
    const group = this.groupOf(position);
    if (!group) return { warnings: [] };
    if (!moments.has(group.key)) moments.set(group.key, this.form(group));
    const shared = await moments.get(group.key);
    const before = this.earlier.find((at) => at !== position && this.groupOf(at)?.key === group.key);
    return {
      enter: shared && (() => shared.enter(this.at(position).spec)),
      warnings: before === undefined ? [] : [laterThan(this.at(before))],
    };
  }

  /** Once a table has ended, in whatever way. */
  async leave(position: number): Promise<void> {
    this.left.add(position);
    const shared = await this.moments.get(this.groupOf(position)?.key ?? '');
    await shared?.leave(this.at(position).spec, isPublishing(this.at(position)));
  }

  private at(position: number): Entry {
    return this.entries[position] as Entry;
  }

  /** A pattern's tables go with the pattern. */
  private groupOf(position: number): SourceGroup | undefined {
    const { groups } = this;
    if (this.at(position).spec.placement.step === 'schema') return undefined;
    return groups[position < groups.length ? position : (this.at(position).record.task.order ?? position)];
  }

  private async form({ key, written }: SourceGroup): Promise<SharedMoment | undefined> {
    const isMember = (position: number) =>
      this.groupOf(position)?.key === key && !this.left.has(position) && this.at(position).record.phase !== 'published';
    // Nothing that these patterns still wait for writes to the source, so their tables are known already.
    for (const position of this.entries.keys())
      if (isMember(position) && isUnlisted(this.at(position).spec)) await this.list(position);
    const specs = this.entries.flatMap(({ spec, failure }, position) => (isMember(position) && !failure ? spec : []));
    if (specs.length < 2) return undefined;
    const shared = new SharedMoment(specs, { ...this.setting, written });
    await shared.prepare();
    return shared;
  }
}
