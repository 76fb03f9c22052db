// Builds, starts the servers that the chosen tests need, and runs vitest with this script's arguments.
// With none it skips the long tests, and with --unit also every file that needs more than its own process.
import './install.js';
import { buildKernels } from './kernels.js';
import { needsOf } from './needs.js';
import { runVitest, withServers } from './vitest.js';

const [{ parseCLI }, { globSync }] = await Promise.all([import('vitest/node'), import('tinyglobby')]);
const given = process.argv.slice(2).filter((arg) => arg !== '--unit');
const unit = process.argv.includes('--unit');
await (unit ? buildKernels() : import('./build.js'));
const { filter } = parseCLI(['vitest', 'run', ...given]);
const isNamed = (file) =>
  filter.length === 0 ||
  filter.some((word) => file.toLowerCase().includes(word.toLowerCase().replace(/^.*?(?=test\/)|:\d+$/g, '')));
const files = globSync('test/**/*.test.ts').filter((file) => isNamed(file) && !(unit && needsOf([file]).size > 0));
const short = given.length === 0 && { BULKHAUL_TEST_SHORT: 'true' };
process.exitCode = await withServers(files, [], (env) =>
  runVitest(unit ? [...files, '--no-isolate'] : given, { ...env, ...short }),
);
