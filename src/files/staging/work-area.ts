import { createHash, randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { overtaken, runInProgress } from '../../core/guards.js';
import { mayBeAlive, type ProcessId, thisProcess } from '../../core/liveness.js';
import type { WritableStore } from '../stores/store.js';

const HEARTBEAT_MS = 20_000;
/** An owner on another machine, or whose process id was given out again, is dead once it stops renewing its claim. */
const SILENCE_MS = 6 * HEARTBEAT_MS;

interface Owner extends ProcessId {
  token: string;
  run?: string;
}

/** The tokens of this process's own claims. */
const heldHere = new Set<string>();

/** False only where the owner is known to have let go. */
function mayHold(owner: Owner): boolean {
  if (!owner.token) return false;
  const here = thisProcess();
  return owner.host === here.host && owner.pid === here.pid ? heldHere.has(owner.token) : mayBeAlive(owner);
}

/** The hidden folder in which a file target is staged. One live run owns it, and each run has a folder within it. */
export class WorkArea {
  private readonly token = randomUUID();
  private heartbeat: NodeJS.Timeout | undefined;
  private beating: Promise<unknown> | undefined;

  constructor(
    private readonly store: WritableStore,
    private readonly root: string,
    private readonly run: string,
    private readonly shown: string,
  ) {}

  folderOf(run = this.run): string {
    return `${this.root}${run}/`;
  }

  /** Gives the other runs that have left a folder here, and the one that has only fallen silent, and so may yet wake. */
  async claim(): Promise<{ others: string[]; silent: string | undefined }> {
    const { store, run } = this;
    const last = await this.owner();
    const silent = last && last.token !== this.token && mayHold(last) ? last : undefined;
    if (silent && Date.now() - Date.parse(silent.modified) <= SILENCE_MS) throw runInProgress(this.shown);
    heldHere.add(this.token);
    if (!(await this.writeOwner(last?.stamp ?? ''))) throw runInProgress(this.shown);
    this.heartbeat ??= setInterval(() => {
      this.beating = this.renew().catch(() => {});
    }, HEARTBEAT_MS).unref();
    // By this a later run knows whose files to look for. On a disk, the rows may replace a file that few can read.
    await (store.disk?.makeFolder(this.folderOf()) ?? store.writeText(`${this.folderOf()}started`, ''));
    const others = (await store.foldersIn(this.root)).filter((name) => name !== run && /^[\w-]+$/.test(name));
    return { others, silent: silent?.run === run ? undefined : silent?.run };
  }

  async checkOwned(): Promise<void> {
    if ((await this.owner())?.token !== this.token) throw overtaken(this.shown);
  }

  /** Whether another process has taken up this same run, and with it what the run has staged. */
  async isResumedElsewhere(): Promise<boolean> {
    const owner = await this.owner();
    return owner?.run === this.run && owner.token !== this.token && mayHold(owner);
  }

  /** Undefined where the file is missing. */
  async readJson<T>(name: string, run = this.run): Promise<T | undefined> {
    const found = await this.store.readText(this.folderOf(run) + name);
    return found && JSON.parse(found.text);
  }

  async writeJson(name: string, value: unknown): Promise<void> {
    await this.store.writeText(this.folderOf() + name, JSON.stringify(value));
  }

  /** A claim that cannot be removed lapses by itself. */
  async release(): Promise<void> {
    clearInterval(this.heartbeat);
    await this.beating;
    const owner = await this.owner().catch(() => {});
    if (owner && (owner.token === this.token || !mayHold(owner)))
      await this.store.remove([`${this.root}owner`]).catch(() => {});
    heldHere.delete(this.token);
    await this.store.removeEmptyFolder(this.root);
  }

  private async renew(): Promise<void> {
    const owner = await this.owner();
    if (owner?.token === this.token) await this.writeOwner(owner.stamp);
  }

  /** The time makes each version's ETag differ. */
  private writeOwner(stamp: string): Promise<boolean> {
    const owner: Owner = { ...thisProcess(), token: this.token, run: this.run };
    return this.store.writeText(`${this.root}owner`, JSON.stringify({ ...owner, at: Date.now() }), stamp);
  }

  private async owner() {
    const found = await this.store.readText(`${this.root}owner`);
    // A power cut can leave it empty or torn.
    const owner: Owner = await Promise.resolve(found?.text)
      .then((text) => JSON.parse(String(text)))
      .catch(() => ({}));
    return found && { ...owner, stamp: found.stamp, modified: found.modified };
  }
}

/** A run's local files for `target`. It is the same in every process, so that a resume or a later run finds them. */
export function scratchFolder(store: WritableStore, workFolder: string, run: string, target: string): string {
  if (store.disk) return `${workFolder}scratch`;
  return join(tmpdir(), `bulkhaul-${run}-${createHash('sha256').update(target).digest('hex').slice(0, 12)}`);
}
