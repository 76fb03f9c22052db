import './install.js';
import { chmodSync, rmSync } from 'node:fs';
import { root, run } from './shell.js';

rmSync(new URL('dist', root), { recursive: true, force: true });
run(process.execPath, ['node_modules/typescript/bin/tsc']);
chmodSync(new URL('dist/cli/main.js', root), 0o755);
