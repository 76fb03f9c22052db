import { spawnSync } from 'node:child_process';

export const root = new URL('..', import.meta.url);

/** Runs a program in the project's folder, and throws unless it succeeds. */
export function run(program, args, options = {}) {
  const shell = process.platform === 'win32' && program === 'npm';
  const { status, error } = spawnSync(program, args, { cwd: root, stdio: 'inherit', shell, ...options });
  if (status !== 0) throw error ?? new Error(`${program} ${args.join(' ')} exited with ${status}`);
}
