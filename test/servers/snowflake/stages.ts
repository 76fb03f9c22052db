// User, table, named and external stages, with PUT, GET, LIST, REMOVE and DESC STAGE.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { compileError, lacks, SqlError, syntaxError } from './errors.js';
import { type Execution, report, type Session } from './session.js';
import type { Result } from './store.js';
import { Cursor, isTrue, type Token, tokenize } from './tokens.js';

export interface StagedFile {
  /** As LIST and COPY report it. */
  name: string;
  /** As METADATA$FILENAME gives it. */
  path: string;
  bytes: Buffer;
  etag: string;
  modified: Date;
}

const md5 = (bytes: Buffer, salt = '') => createHash('md5').update(bytes).update(salt).digest('hex');

/** A stage and a path in it. Files are known by keys, which are relative to the stage. */
export class Location {
  readonly kind: 'user' | 'table' | 'named' | 'url';
  readonly prefix: string = '';
  readonly url?: string;
  readonly format?: Token;
  readonly directory?: string;
  private readonly label: string = '';

  constructor(
    private readonly session: Session,
    { text }: Token,
  ) {
    if (/^(s3|azure|gcs):\/\//.test(text)) {
      this.kind = 'url';
      this.url = text;
      return;
    }
    const [, name, prefix = ''] = /^@((?:"[^"]*"|[^/"])+)(?:\/(.*))?$/s.exec(text) ?? [];
    if (!name || prefix.split('/').includes('..')) throw syntaxError(text);
    const path = () => new Cursor(tokenize(name.replace(/(^|\.)%/, '$1'))).name();
    this.prefix = prefix;
    this.kind = name === '~' ? 'user' : /(^|\.)%/.test(name) ? 'table' : 'named';
    let id = this.kind === 'table' ? session.get('Table', path()).id : 0;
    if (this.kind === 'named') {
      const stage = session.get('Stage', path());
      ({ id, url: this.url, format: this.format } = stage);
      this.label = `${stage.path[2].toLowerCase()}/`;
    }
    this.directory = join(session.account.directory, String(id));
  }

  /** No slash goes between an external path and a name. */
  keyOf(file: string): string {
    return this.url || /(^|\/)$/.test(this.prefix) ? this.prefix + file : `${this.prefix}/${file}`;
  }

  async keys(pattern?: Token): Promise<string[]> {
    const { url, directory, prefix } = this;
    const { listExternal } = this.session.account;
    let keys: string[] = [];
    if (url && !listExternal) throw lacks('a listExternal option');
    if (url) keys = (await listExternal(url + prefix)).map((found) => found.slice(url.length));
    else if (existsSync(directory))
      keys = readdirSync(directory, { recursive: true, encoding: 'utf8' }).filter((key) =>
        statSync(join(directory, key)).isFile(),
      );
    const wanted = new RegExp(`^(?:${pattern?.text ?? '.*'})$`, 's');
    return keys.filter((key) => key.startsWith(prefix) && wanted.test(key)).sort();
  }

  async read(key: string): Promise<StagedFile | undefined> {
    const { readExternal, quirks } = this.session.account;
    if (this.url) {
      if (!readExternal) throw lacks('a readExternal option');
      const name = this.url + key;
      const bytes = await readExternal(name);
      const path = name
        .split('/')
        .slice(name.startsWith('azure') ? 4 : 3)
        .join('/');
      return bytes && { name, path, bytes, etag: md5(bytes), modified: new Date() };
    }
    const file = join(this.directory, key);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    const bytes = readFileSync(file);
    // Each upload is encrypted with a new key, and so has a new checksum.
    const etag = md5(bytes, quirks.includes('reupload-skipped') ? 'key' : String(stats.mtimeMs));
    return { name: this.label + key, path: key, bytes, etag, modified: stats.mtime };
  }

  delete(key: string): string {
    if (this.url) throw lacks('removing files from an external stage');
    rmSync(join(this.directory, key), { force: true });
    return this.label + key;
  }
}

export async function list(cursor: Cursor, { session }: Execution): Promise<Result> {
  const location = new Location(session, cursor.next());
  const rows = [];
  for (const key of await location.keys(cursor.options(['PATTERN']).PATTERN)) {
    const { name, bytes, etag, modified } = await location.read(key);
    // Encryption pads a file to whole blocks.
    // Guess: LIST gives an internal file's size padded to 16 bytes, and a checksum unlike the local one.
    rows.push([
      name,
      location.url ? bytes.length : bytes.length + 16 - (bytes.length % 16),
      etag,
      modified.toUTCString(),
    ]);
  }
  return report(['name', '#size', 'md5', 'last_modified'], rows);
}

export async function removeFiles(cursor: Cursor, { session }: Execution): Promise<Result> {
  const location = new Location(session, cursor.next());
  const keys = await location.keys(cursor.options(['PATTERN']).PATTERN);
  return report(
    ['name', 'result'],
    keys.map((key) => [location.delete(key), 'removed']),
  );
}

export async function describeStage(cursor: Cursor, { session }: Execution): Promise<Result> {
  const { url } = session.get('Stage', cursor.name());
  return report(
    ['parent_property', 'property', 'property_type', 'property_value', 'property_default'],
    [
      ['STAGE_FILE_FORMAT', 'TYPE', 'String', 'CSV', 'CSV'],
      ['STAGE_LOCATION', 'URL', 'String', url ? JSON.stringify([url]) : '', ''],
    ],
  );
}

function internal(session: Session, t: Token): Location {
  const location = new Location(session, t);
  if (location.url) throw new SqlError('091003', '22000', 'GET and PUT commands are not supported with external stage');
  return location;
}

function localPath({ text }: Token): string {
  if (!text.startsWith('file://')) throw compileError('001011', '42601', `invalid URL prefix found in: '${text}'`);
  return text.slice('file://'.length);
}

function transfer(location: string, details: object) {
  mkdirSync(location, { recursive: true });
  return { transfer: { ...details, parallel: 4, stageInfo: { locationType: 'LOCAL_FS', location, creds: {} } } };
}

/** Tells the driver where to copy the file. It copies whatever it is told, so a skipped file goes to a bin. */
export async function put(cursor: Cursor, { session, claim }: Execution) {
  const source = localPath(cursor.next('string'));
  const location = internal(session, cursor.next());
  const options = cursor.options(['PARALLEL', 'AUTO_COMPRESS', 'SOURCE_COMPRESSION', 'OVERWRITE']);
  const autoCompress = !options.AUTO_COMPRESS || isTrue(options.AUTO_COMPRESS);
  const overwrite = isTrue(options.OVERWRITE);
  const compression = options.SOURCE_COMPRESSION?.text.toLowerCase().replace('none', 'auto_detect') ?? 'auto_detect';
  const directory = join(location.directory, location.prefix);
  const compresses = autoCompress && compression === 'auto_detect' && !source.endsWith('.gz');
  const present = existsSync(join(directory, basename(source) + (compresses ? '.gz' : '')));
  const skipped = claim('skip-put') || (present && !overwrite);
  return transfer(skipped ? join(session.account.directory, 'bin') : directory, {
    command: 'UPLOAD',
    src_locations: [source],
    autoCompress,
    overwrite,
    sourceCompression: compression,
  });
}

export async function get(cursor: Cursor, { session }: Execution) {
  const location = internal(session, cursor.next());
  const localLocation = localPath(cursor.next('string'));
  const keys = await location.keys(cursor.options(['PARALLEL', 'PATTERN']).PATTERN);
  return transfer(location.directory, { command: 'DOWNLOAD', src_locations: keys, localLocation });
}
