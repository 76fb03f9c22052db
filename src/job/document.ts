import leven from 'leven';
import { type Document, isCollection, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { BulkhaulError, messageOf } from '../core/errors.js';
import { readTextFile } from '../core/text-files.js';
import { nearest, placeOfKey } from './keys.js';

export type YamlValue = string | YamlValue[] | YamlMapping;
export interface YamlMapping {
  [key: string]: YamlValue;
}
export type Path = string[];

/** Starts the path of a value that is from the command line, and has no line. */
export const SET = '--set';

/** How many letters a key may be off, and still be read as the one that was meant. */
const SLIP = 2;

const CLOSING: Record<string, string> = { '"': '"', "'": "'", '[': ']', '{': '}' };

export const isNull = (value: YamlValue) => typeof value === 'string' && /^(null|~)$/.test(value);

export const badJob = (problem: string, remedy: string | undefined) =>
  new BulkhaulError(problem, { code: 'bad_job', side: 'usage', remedy });

/** A job file's YAML. Every scalar stays text, so that 007 and 1.10 keep their digits. */
export class JobDocument {
  readonly root: YamlMapping;
  private readonly lines = new LineCounter();
  private readonly source: string;
  private readonly document: Document;
  private readonly noted = new Map<string, BulkhaulError>();
  /** By the path that was meant, a key as it was mistyped. */
  private readonly slips = new Map<string, string>();
  private readonly lineOf = new Map<BulkhaulError, number>();

  /** With `only`, YAML that is broken outside those keys at the top of the file is no obstacle. */
  constructor(
    private readonly path: string,
    only?: string[],
  ) {
    this.source = this.read();
    const parse = (text: string) =>
      parseDocument(text, { schema: 'failsafe', merge: true, lineCounter: this.lines, prettyErrors: false });
    this.document = parse(this.source);
    if (only && this.document.errors.length > 0)
      this.document = parse(this.source.match(new RegExp(`^(${only.join('|')}):.*(\n .*)*`, 'gm'))?.join('\n') ?? '');
    for (const error of this.document.errors) {
      const { line } = this.lines.linePos(error.pos[0]);
      const open = error.code !== 'DUPLICATE_KEY' && this.leftOpenAt(error.pos[0]);
      if (open) throw this.errorAt(open.line, `the ${open.mark} is not closed`, 'Close it');
      // After any other error, nothing is known of what follows.
      if (error.code !== 'DUPLICATE_KEY') throw this.errorAt(line, error.message, this.remedyFor(error.code));
      this.note(this.errorAt(line, error.message, 'Remove or rename one'));
    }
    this.root = this.mapping(
      this.at([], () => this.document.toJS() ?? ''),
      [],
    );
  }

  error(path: Path, problem: string, remedy?: string): BulkhaulError {
    if (path[0] === SET) return badJob(`${path.join(' ')}: ${problem}`, remedy);
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const [at, meant] of path.entries()) {
      const key = this.slips.get(JSON.stringify(path.slice(0, at + 1))) ?? meant;
      const pair = isMap(node) ? node.items.find((each) => isScalar(each.key) && each.key.value === key) : undefined;
      if (!pair || !isScalar(pair.key)) break;
      [node, offset] = [pair.value, pair.key.range?.[0] ?? offset];
    }
    return this.errorAt(this.lines.linePos(offset).line, problem, remedy);
  }

  /** Keeps a mistake, unless one with that `identity` is known. */
  note(error: BulkhaulError, identity = error.message): void {
    if (!this.noted.has(identity)) this.noted.set(identity, error);
  }

  mistakes(): BulkhaulError[] {
    return [...this.noted.values()].toSorted((a, b) => (this.lineOf.get(a) ?? 0) - (this.lineOf.get(b) ?? 0));
  }

  /** Notes a mistake of `work`, so that the reading can go on. */
  attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof BulkhaulError)) throw error;
      this.note(error);
      return undefined;
    }
  }

  attemptAt<T>(path: Path, work: () => T): T | undefined {
    return this.attempt(() => this.at(path, work));
  }

  /** Gives an error of `work` the line of that key. */
  at<T>(path: Path, work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (error instanceof BulkhaulError && error.code === 'bad_job') throw error;
      throw error instanceof BulkhaulError
        ? this.error(path, error.problem, error.remedy)
        : this.error(path, messageOf(error));
    }
  }

  /** With `known`, any other key is a mistake, except one that starts with x- and is there for its anchors. */
  mapping(value: YamlValue | undefined, path: Path, known?: string[]): YamlMapping {
    if (value === undefined || (value === '' && path.length > 0)) return {};
    if (typeof value === 'string' || Array.isArray(value))
      throw this.error(path, `${path.at(-1) ?? 'a job'} must be a mapping of keys to values`);
    if (!known) return value;
    const read: YamlMapping = {};
    for (const [key, item] of Object.entries(value).filter(([each]) => !each.startsWith('x-'))) {
      const meant = known.includes(key) ? key : String(nearest(key, known));
      if (meant !== key)
        this.note(
          this.error(
            [...path, key],
            `"${key}" is not a key here`,
            placeOfKey(key, path.length === 0) ?? `The nearest is ${meant}`,
          ),
        );
      // Without the key that was meant, others would seem to be wrong too.
      const isSlip = !(meant in value) && leven(key.slice(0, 100), meant) <= SLIP;
      if (isSlip) this.slips.set(JSON.stringify([...path, meant]), key);
      if (meant === key || isSlip) read[meant] = item;
    }
    return read;
  }

  text(value: YamlValue | undefined, path: Path): string | undefined {
    if (value === undefined || (typeof value === 'string' && value)) return value;
    throw this.error(path, `${path.at(-1)} must be one value`);
  }

  texts(value: YamlValue | undefined, path: Path): string[] {
    return [value ?? []].flat().map((item) => String(this.text(item, path)));
  }

  /** A parser notices a quote or a bracket that is left open only lines later, or at the end of the file. */
  private leftOpenAt(offset: number): { line: number; mark: string } | undefined {
    const lineOf = (at: number) => this.lines.linePos(at).line;
    let found: { line: number; mark: string } | undefined;
    visit(this.document, (_, node) => {
      if (!isNode(node) || !node.range) return;
      const [start, end] = node.range;
      const text = this.source.slice(start, end).trimEnd();
      const mark = text.charAt(0);
      const isQuoted = isScalar(node) && node.type?.startsWith('QUOTE');
      if (!(isQuoted || (isCollection(node) && node.flow)) || lineOf(start) >= lineOf(offset)) return;
      // The next quote in the file closes one that was left open, and what follows it is the error.
      const isClosedLate = isQuoted && lineOf(end) === lineOf(offset) && end <= offset;
      if (!isClosedLate && text.length > 1 && text.endsWith(CLOSING[mark] ?? '')) return;
      found = { line: lineOf(start), mark };
      return isQuoted ? visit.BREAK : undefined;
    });
    return found;
  }

  private remedyFor(code: string): string {
    if (code === 'TAB_AS_INDENT') return 'Indent with spaces';
    if (/^```/m.test(this.source)) return "Remove Markdown's lines of ```";
    return 'Check the YAML. Within { } or [ ], and at its start, a value with * or a brace needs quotes';
  }

  private read(): string {
    try {
      return readTextFile(this.path);
    } catch (error) {
      const { problem, remedy } = error as BulkhaulError;
      throw badJob(problem, remedy);
    }
  }

  private errorAt(line: number, problem: string, remedy: string | undefined): BulkhaulError {
    // A mapping whose first line is spoilt is reported at its key, one line earlier.
    const texts = this.source.split('\n');
    const pasted = [line, line + 1].find((each) => /(^ *|:|-)\u00a0/.test(texts[each - 1] ?? ''));
    const error = badJob(
      `${this.path}, line ${Math.max(line, 1)}: ${problem}`,
      pasted ? `Line ${pasted} has a no-break space (U+00A0): type plain spaces instead` : remedy,
    );
    this.lineOf.set(error, line);
    return error;
  }
}
