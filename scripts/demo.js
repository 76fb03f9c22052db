// Shows the main job on made-up data, with no server.
import './build.js';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { root, run } from './shell.js';

const folder = 'demo-output';
process.chdir(fileURLToPath(root));
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);

function bulkhaul(title, ...args) {
  console.log(`\n== ${title}\n$ bulkhaul ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}\n`);
  run(process.execPath, ['dist/cli/main.js', ...args, '--state', `${folder}/state`]);
}

console.log(`== Generating 40 stores and 500,000 sales in ${folder}/shop.duckdb`);
const { DuckDBInstance } = await import('@duckdb/node-api');
const instance = await DuckDBInstance.create(`${folder}/shop.duckdb`, { autoinstall_known_extensions: 'false' });
const connection = await instance.connect();
await connection.run(readFileSync('examples/retail.sql', 'utf8'));
connection.closeSync();
instance.closeSync();

const [shop, warehouse] = ['shop', 'warehouse'].map((name) => `duckdb:${folder}/${name}.duckdb`);
const chunks = ['--split', 'hash', '--split-by', 'id', '--chunks', '4'];
const load = ['copy', shop, warehouse, '--table', 'sales', ...chunks];
const cut = ['copy', warehouse, `${folder}/segments/`, '--table', 'sales', ...chunks, '--segment-size', '2MB-4MB'];
const totals = 'SELECT count(*) AS sales, sum(amount) AS amount, count(note) AS notes FROM sales';

bulkhaul('A small table', 'copy', shop, warehouse, '--table', 'stores');
bulkhaul('What a chunked load would do, and why', ...load, '--dry-run');
bulkhaul('The load', ...load);
bulkhaul('Totals at the source', 'copy', shop, '-', '--sql', totals);
bulkhaul('Totals at the target', 'copy', warehouse, '-', '--sql', totals);
bulkhaul('What an export would do, and why', ...cut, '--dry-run');
bulkhaul('The export (the default size is 100MB-250MB)', ...cut);

console.log(`\n== ${folder}/segments/manifest.json lists`);
const { files } = JSON.parse(readFileSync(`${folder}/segments/manifest.json`, 'utf8'));
for (const { name, rows, bytes } of files) console.log(`${name}  ${rows} rows  ${bytes} bytes`);
