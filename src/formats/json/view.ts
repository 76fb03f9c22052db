// DuckDB's JSON reader rounds numbers and passes over repeated keys. So we check the files and find their types,
// and it reads a copy in which every value is a string.

import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  ColumnNames,
  type DataFile,
  FILE_NUMBER,
  type FilesView,
  literalPath,
  type ViewSetting,
} from '../../connectors/duckdb/file-view.js';
import { parseType } from '../../connectors/duckdb/types.js';
import { codeOf, excerpt, sourceError } from '../../core/errors.js';
import { quoteName } from '../../database/sql/quoting.js';
import { badFile } from '../../files/disk.js';
import { InputFile } from '../../files/input-file.js';
import { localStore } from '../../files/stores/local.js';
import { RANK } from '../../spi/plan.js';
import { DocumentScanner, type JsonDocument, type Member, membersOf, syntaxFault } from './scanner.js';
import { KeyProfile, withoutExponent } from './types.js';

interface JsonKey {
  name: string;
  index: number;
  profile: KeyProfile;
  lastRecord: number;
}

function decode(json: string, place: string): string {
  const text: string = JSON.parse(json);
  if (!/\p{Surrogate}/u.test(text)) return text;
  throw badFile(place, `${excerpt(text)} holds half of a surrogate pair, which is no character`, 'Correct the JSON');
}

class Transcriber {
  readonly names = new ColumnNames();
  readonly keys = new Map<string, JsonKey>();
  longest = 0;
  /** The members that every line of the file in hand starts with. */
  private marks = '';
  private readonly bySpelling = new Map<string, JsonKey>();
  records = 0;

  async *lines({ path, shown, rank, number }: DataFile, signal: AbortSignal): AsyncGenerator<string> {
    const scanner = new DocumentScanner({ bytes: 64e6, recovers: false });
    const file = new InputFile(localStore, { name: path, size: Infinity, stamp: '' }, shown);
    const transcribe = (document: JsonDocument) => {
      const fault = syntaxFault(document);
      if (fault) throw fault;
      return this.line(membersOf(document.bytes.toString()), `${shown}, line ${document.line}`);
    };
    this.marks = JSON.stringify({ rank, number }).slice(1, -1).replace(/^./, ',$&');
    try {
      for await (const piece of file.read(signal)) yield scanner.scan(piece).map(transcribe).join('');
      scanner.end();
    } catch (error) {
      throw file.explain(error);
    }
  }

  private line(members: Member[], place: string): string {
    let fields = this.marks;
    this.records++;
    for (const [spelling, json] of members) {
      const key = this.bySpelling.get(spelling) ?? this.keyOf(spelling, place);
      if (key.lastRecord === this.records)
        throw badFile(place, `the key ${excerpt(key.name)} is repeated`, 'Keep one of its values');
      key.lastRecord = this.records;
      if (json === 'null') continue;
      key.profile.add(json);
      const isString = json[0] === '"';
      if (isString && json.includes('\\u') && /\\ud[89a-f]/i.test(json)) decode(json, place);
      fields += `,"c${key.index}":${isString ? json : JSON.stringify(json)}`;
      const plain = !isString && withoutExponent(json);
      if (plain) fields += `,"p${key.index}":"${plain}"`;
    }
    if (fields.length * 3 > this.longest) this.longest = Math.max(this.longest, Buffer.byteLength(fields));
    return `{${fields.slice(1)}}\n`;
  }

  keyOf(spelling: string, place: string): JsonKey {
    const name = decode(spelling, place);
    this.names.add(name, place);
    const key = this.keys.get(name) ?? { name, index: this.keys.size, profile: new KeyProfile(), lastRecord: 0 };
    this.keys.set(name, key);
    this.bySpelling.set(spelling, key);
    return key;
  }
}

function typedValue({ index, profile: { declared } }: JsonKey): string {
  if (declared === 'JSON' || declared === 'VARCHAR') return `c${index}`;
  return `CAST(${declared.startsWith('DECIMAL') ? `coalesce(p${index}, c${index})` : `c${index}`} AS ${declared})`;
}

export async function jsonView(files: DataFile[], { folder, options, signal }: ViewSetting): Promise<FilesView> {
  const copy = join(folder, 'values.jsonl');
  const transcriber = new Transcriber();
  async function* lines() {
    for (const file of files) yield* transcriber.lines(file, signal);
  }
  await pipeline(lines, createWriteStream(copy), { signal }).catch((error) => {
    if (codeOf(error) !== 'ENOSPC') throw error;
    throw badFile(folder, 'there is no room for a copy of the JSON', 'Set TMPDIR to a folder on a larger disk');
  });
  const shown = files[0]?.shown ?? '';
  if (transcriber.records === 0) {
    const remedy = 'Check that the file is whole, and if it is, name the columns with --columns';
    if (!options.columns) throw sourceError('column_refused', `${shown} has no rows, so it has no columns`, remedy);
    for (const name of options.columns) transcriber.keyOf(JSON.stringify(name), shown);
  }
  const keys = [...transcriber.keys.values()];
  if (keys.length === 0)
    throw badFile(shown, 'no object has a key, so there are no columns', 'Check that the file is whole');
  const spellingOf = ({ index }: JsonKey) => transcriber.names.unused(`bulkhaul_text_${index}`);
  const list = keys.map((key) => `${typedValue(key)} AS ${quoteName(key.name)}, c${key.index} AS ${spellingOf(key)}`);
  const fields = keys.map(({ index }) => `c${index}: 'VARCHAR', p${index}: 'VARCHAR'`);
  if (files[0]?.rank !== undefined) {
    list.push(`rank AS ${RANK.name}`);
    fields.push("rank: 'BIGINT'");
  }
  if (files[0]?.number !== undefined) {
    list.push(`number AS ${FILE_NUMBER.name}`);
    fields.push("number: 'BIGINT'");
  }
  const recordBytes = transcriber.longest + 1024;
  return {
    sql: `SELECT ${list.join(', ')} FROM read_json(${literalPath(copy)}, columns = {${fields.join(', ')}},
      format = 'newline_delimited', records = true, hive_partitioning = false, maximum_object_size = ${recordBytes})`,
    columns: keys.map(({ name, profile: { declared } }) => ({
      name,
      declared,
      type: parseType(declared),
      nullable: true,
      inferred: true,
    })),
    spellings: new Map(keys.map((key) => [key.name, spellingOf(key)])),
    recordBytes,
  };
}
