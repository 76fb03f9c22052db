// The page ships as one script and one style sheet, with its libraries inside, so that it works offline.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { root } from './shell.js';

const LIBRARIES = ['preact', 'uplot'];

export async function buildDashboard() {
  await build({
    absWorkingDir: fileURLToPath(root),
    entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((name) => `dashboard/${name}`),
    outdir: 'dist/dashboard',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    logLevel: 'error',
  });
  const licences = LIBRARIES.map((name) => `${name}\n\n${readFileSync(new URL(`node_modules/${name}/LICENSE`, root))}`);
  writeFileSync(new URL('dist/dashboard/licences.txt', root), licences.join('\n\n'));
}
