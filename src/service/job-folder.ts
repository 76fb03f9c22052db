import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { specsOf } from '../app/job-specs.js';
import { codeOf, messageOf, usageError } from '../core/errors.js';
import { badJob } from '../job/document.js';
import { type JobFile, jobName, readJobFile } from '../job/file.js';
import { type Failure, failureOf } from '../spi/report.js';

export interface ServedJob {
  name: string;
  path: string;
  /** As it last could be read, so that a file that breaks keeps its schedule and its webhook, and fails aloud. */
  file: JobFile | undefined;
  /** A run's date makes a difference to it. */
  dated: boolean;
  problem: Failure | null;
  stamp: string;
}

/** With the time of the last change of any kind, so that a file is read again once it is made readable. */
function stampOf(path: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(path, { bigint: true });
    return `${path}:${ino}:${size}:${ctimeNs}`;
  } catch (error) {
    return codeOf(error);
  }
}

function read(name: string, [path = '', twin]: string[], stamp: string, earlier: JobFile | undefined): ServedJob {
  let file = earlier;
  try {
    if (twin) throw badJob(`${basename(path)} and ${basename(twin)} are both the job ${name}`, 'Rename one');
    const now = readJobFile(path);
    if (now.mistakes().length === 0) file = now;
    const dated = specsOf(now).some(({ isDated }) => isDated) || now.dated;
    return { name, path, stamp, file, dated, problem: null };
  } catch (error) {
    const failure = failureOf(error);
    const short = (message: string) => message.replaceAll(path, () => basename(path));
    const { message, mistakes } = failure;
    const problem = { ...failure, message: short(message), ...(mistakes && { mistakes: mistakes.map(short) }) };
    return { name, path, stamp, file, dated: false, problem };
  }
}

function pathsByJob(folder: string): Map<string, string[]> {
  const paths = new Map<string, string[]>();
  try {
    const names = readdirSync(folder, { withFileTypes: true })
      .filter((entry) => (entry.isFile() || entry.isSymbolicLink()) && /^[^.].*\.ya?ml$/i.test(entry.name))
      .map(({ name }) => name);
    for (const name of names.sort())
      paths.set(jobName(name), [...(paths.get(jobName(name)) ?? []), join(folder, name)]);
    return paths;
  } catch (error) {
    throw usageError(`Cannot list the jobs: ${messageOf(error)}`, 'Name a folder of job files');
  }
}

/** The folder's jobs by name. Of the sound ones, only those that have changed since `known` are read. */
export function readJobFolder(folder: string, known: Map<string, ServedJob>): Map<string, ServedJob> {
  return new Map(
    [...pathsByJob(folder)].map(([name, paths]) => {
      const [stamp, earlier] = [paths.map(stampOf).join(), known.get(name)];
      const unchanged = earlier?.stamp === stamp;
      // A mistake may be mended in another file, such as that of a query.
      const job = unchanged && !earlier.problem ? earlier : read(name, paths, stamp, earlier?.file);
      return [name, unchanged && job.problem?.message === earlier.problem?.message ? earlier : job];
    }),
  );
}
