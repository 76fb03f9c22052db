// Compiles the kernels to WebAssembly. That takes seconds, so each is kept in .cache under a digest of its sources.
import './install.js';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { root } from './shell.js';

const FLAGS = [
  '-O3',
  '--noAssert',
  // For the functions' names in profiles.
  '--debug',
  '--runtime',
  'stub',
  '--enable',
  'simd',
  '--use',
  'abort=',
  ...['112', '201'].flatMap((number) => ['--disableWarning', number]),
];
const INLINED_SIZE = 600;
const path = (name) => fileURLToPath(new URL(name, root));
const textOf = (name) => readFileSync(path(`src/kernels/assembly/${name}.ts`), 'utf8');
const importsOf = (name) => [...textOf(name).matchAll(/from '\.\/([\w-]+)'/g)].map(([, other]) => other);
const sourcesOf = (name) => [textOf(name), ...importsOf(name).flatMap(sourcesOf)];

async function compile(name) {
  const [{ main }, { default: binaryen }] = [
    await import('assemblyscript/asc'),
    await import('assemblyscript/binaryen'),
  ];
  let binary;
  const writeFile = (_name, contents) => {
    binary = contents;
  };
  const { error } = await main(
    [`src/kernels/assembly/${name}.ts`, '--baseDir', path('.'), '-o', 'out.wasm', ...FLAGS],
    { stderr: process.stderr, writeFile },
  );
  if (error) throw error;
  // Node 20 inlines no WebAssembly, and the compiler only the smallest functions.
  const module = binaryen.readBinary(binary);
  const { SIMD128, BulkMemory, BulkMemoryOpt, SignExt, NontrappingFPToInt, MutableGlobals } = binaryen.Features;
  module.setFeatures(SIMD128 | BulkMemory | BulkMemoryOpt | SignExt | NontrappingFPToInt | MutableGlobals);
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  binaryen.setDebugInfo(true);
  binaryen.setAlwaysInlineMaxSize(INLINED_SIZE);
  module.optimize();
  return module.emitBinary();
}

/** A file that no other imports is a module. */
export async function buildKernels() {
  const names = readdirSync(path('src/kernels/assembly')).map((file) => file.replace(/\.ts$/, ''));
  const imported = names.flatMap(importsOf);
  const compiler = readFileSync(path('node_modules/assemblyscript/package.json'), 'utf8');
  for (const folder of ['.cache/kernels', 'dist/kernels']) mkdirSync(path(folder), { recursive: true });
  for (const name of names.filter((each) => !imported.includes(each))) {
    const digest = createHash('sha256')
      .update(JSON.stringify([compiler, FLAGS, INLINED_SIZE, sourcesOf(name)]))
      .digest('hex');
    const cached = path(`.cache/kernels/${name}-${digest.slice(0, 16)}.wasm`);
    if (!existsSync(cached)) {
      const draft = `${cached}.${process.pid}`;
      writeFileSync(draft, await compile(name));
      renameSync(draft, cached);
    }
    copyFileSync(cached, path(`dist/kernels/${name}.wasm`));
  }
}
