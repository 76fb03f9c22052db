// The peers that are Node programs, each written as its libraries' documentation suggests.
import { once } from 'node:events';
import { createReadStream, createWriteStream, readFileSync } from 'node:fs';
import { finished } from 'node:stream/promises';

const COLUMNS = 'id customer_id product_id sold_on updated_at quantity amount ratio returned channel token note'.split(
  ' ',
);

async function vertica(url) {
  const { default: driver } = await import('vertica-nodejs');
  const { hostname: host, port, username: user, pathname } = new URL(url);
  const client = new driver.Client({
    host,
    port: Number(port),
    user,
    database: pathname.slice(1),
    backup_server_node: [],
  });
  await client.connect();
  return { driver, client };
}

async function duckdb() {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  return (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
}

/** Writes a CSV, the same each time. `fields` is given a source of whole numbers below a limit. */
async function generate(rows, file, names, fields) {
  let state = 1;
  const random = (limit) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const output = createWriteStream(file);
  output.write(`id,${names}\n`);
  for (let first = 0; first < rows; first += 1000) {
    const lines = Array.from({ length: Math.min(1000, rows - first) }, (_, at) => `${first + at},${fields(random)}\n`);
    if (!output.write(lines.join(''))) await once(output, 'drain');
  }
  await finished(output.end());
}

const PEERS = {
  /** English, in runs of three words from the changelog. */
  words(rows, file) {
    const words = readFileSync(new URL('../../CHANGELOG.md', import.meta.url), 'utf8').match(/[A-Za-z]+/g);
    const run = (at) => words.slice(at, at + 3).join(' ');
    const phrase = (random, runs) => Array.from({ length: runs }, () => run(random(words.length - 3))).join(' ');
    return generate(Number(rows), file, 'title,body', (random) => [phrase(random, 1), phrase(random, 7)]);
  },

  narrow(rows, file) {
    const names = Array.from({ length: 199 }, (_, at) => `c${at}`);
    const value = (random, at) =>
      at % 4 === 0 ? 'YN'[random(2)] : at % 4 === 1 && random(3) ? '' : random(at % 4 === 2 ? 10 : 1000);
    return generate(Number(rows), file, names, (random) => names.map((_, at) => value(random, at)));
  },

  async duckdb(file, folder) {
    const connection = await duckdb();
    const format = "FORMAT csv, COMPRESSION gzip, FILE_SIZE_BYTES '200MB', PER_THREAD_OUTPUT";
    await connection.run(`COPY (FROM read_csv('${file}', all_varchar = true)) TO '${folder}' (${format})`);
  },

  async duckdbParquet(file, folder) {
    const connection = await duckdb();
    const format = "FORMAT parquet, FILE_SIZE_BYTES '200MB', PER_THREAD_OUTPUT";
    await connection.run(`COPY (FROM read_csv('${file}', allow_quoted_nulls = false)) TO '${folder}' (${format})`);
  },

  /** The two tools choose different types for a fraction, so those are compared as doubles. */
  async parquetDigest(files) {
    const values = COLUMNS.map((name) => (/amount|ratio/.test(name) ? `${name}::VARCHAR::DOUBLE` : `${name}::VARCHAR`));
    const sql = `SELECT count(*), sum(hash(${values})) FROM read_parquet('${files}')`;
    console.log((await (await duckdb()).runAndReadAll(sql)).getRows()[0].join(' '));
  },

  async verticaRead(url, file) {
    const [{ driver, client }, { stringify }] = [await vertica(url), await import('csv-stringify')];
    await client.query("SET TIMEZONE TO 'UTC'");
    const csv = stringify({ quoted_match: /^$/, cast: { boolean: String } });
    const output = csv.pipe(createWriteStream(file));
    const text = `SELECT ${COLUMNS.map((name) => `"${name}"`).join(', ')} FROM "sales"`;
    const query = client.query(new driver.Query({ text, rowMode: 'array' }));
    const { stream: socket } = client.connection;
    csv.on('drain', () => socket.resume());
    query.on('row', (row) => csv.write(row) || socket.pause());
    await once(query, 'end');
    csv.end();
    socket.resume();
    await finished(output);
    await client.end();
  },

  async verticaLoad(file, url) {
    const [{ client }, { stringify }, { parse }] = [
      await vertica(url),
      await import('csv-stringify'),
      await import('fast-csv'),
    ];
    const copyStream = createReadStream(file)
      .pipe(parse({ skipRows: 1 }))
      .pipe(stringify({ delimiter: '|', quote: "'", escape: '\\' }));
    const text = "COPY discard FROM LOCAL STDIN DELIMITER '|' ENCLOSED BY '''' ABORT ON ERROR";
    await client.query({ text, copyStream });
    await client.end();
  },
};

await PEERS[process.argv[2]](...process.argv.slice(3));
