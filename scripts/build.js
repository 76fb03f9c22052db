import './install.js';
import { chmodSync, rmSync } from 'node:fs';
import { buildKernels } from './kernels.js';
import { root, run } from './shell.js';

rmSync(new URL('dist', root), { recursive: true, force: true });
run(process.execPath, ['node_modules/typescript/bin/tsc']);
await buildKernels();
await (await import('./bundle.js')).bundle();
await (await import('./dashboard.js')).buildDashboard();
chmodSync(new URL('dist/cli/main.js', root), 0o755);
