// Node takes longer to find and link hundreds of small modules than to run them, so the command and its threads start from
// a few large ones. The library stays as tsc wrote it.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { root } from './shell.js';

const outdir = fileURLToPath(new URL('dist/cli', root));
const { dependencies, optionalDependencies } = JSON.parse(readFileSync(new URL('package.json', root), 'utf8'));
/** It alone is a hundred files. */
const INCLUDED = 'zod';
const EVERY_LOAD = ['dist/app/copy.js'];

const settings = {
  absWorkingDir: fileURLToPath(root),
  entryPoints: { main: 'dist/cli/main.js', thread: 'dist/app/thread.js' },
  outdir,
  chunkNames: 'bundled-[hash]',
  allowOverwrite: true,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  external: Object.keys({ ...dependencies, ...optionalDependencies }).filter((name) => name !== INCLUDED),
  logLevel: 'error',
};

/** The modules that these load at once. */
function closureOf(inputs, names, found = new Set()) {
  for (const name of names.filter((each) => inputs[each] && !found.has(each))) {
    const imported = inputs[name].imports.filter(({ kind }) => kind === 'import-statement').map(({ path }) => path);
    closureOf(inputs, imported, found.add(name));
  }
  return found;
}

export async function bundle() {
  const { inputs } = (await build({ ...settings, write: false, metafile: true })).metafile;
  const early = closureOf(inputs, [...EVERY_LOAD, settings.entryPoints.main]);
  // Modules that are always wanted together share a file, so each later one is made to want all of these.
  const wanting = EVERY_LOAD.map((name) => `import ${JSON.stringify(fileURLToPath(new URL(name, root)))};`).join('');
  function rewrite({ path }) {
    const name = relative(settings.absWorkingDir, path).replaceAll('\\', '/');
    // Each module goes on finding files from where tsc put it.
    const place = `new URL(${JSON.stringify(relative(outdir, path).replaceAll('\\', '/'))}, import.meta.url).href`;
    const text = readFileSync(path, 'utf8').replaceAll('import.meta.url', place);
    return { contents: early.has(name) || !name.startsWith('dist/') ? text : wanting + text };
  }
  await build({
    ...settings,
    plugins: [{ name: 'rewrite', setup: ({ onLoad }) => onLoad({ filter: /\.js$/ }, rewrite) }],
  });
}
