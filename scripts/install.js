// Installs the npm packages when they are absent or older than the lock file. Uses nothing but Node itself.
import { statSync } from 'node:fs';
import { root, run } from './shell.js';

const changedAt = (path) => statSync(new URL(path, root), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing npm packages (npm ci)');
  run('npm', ['ci', '--include=dev', '--ignore-scripts'], { stdio: ['ignore', 2, 2] });
}
