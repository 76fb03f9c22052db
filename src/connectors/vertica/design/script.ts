// Reads the statements of EXPORT_OBJECTS. Whatever it does not know, it names, so that nothing is lost in silence.

import { unquote } from '../../../core/column-names.js';
import { findNamed } from '../../../core/columns.js';
import { excerpt } from '../../../core/errors.js';
import { splitAtFirstBrackets, splitList, tokenize } from '../../../database/sql/user-sql.js';
import type { Table } from '../../../database/table.js';
import type { Projection } from '../../../spi/plan.js';
import type { SqlPart, TableDefinition } from '../../../spi/source.js';
import { partsOf } from '../layout.js';

type Scripted = Pick<TableDefinition, 'keyName' | 'projections' | 'defaults' | 'constraints' | 'references' | 'left'>;

const NAME = '(?:"(?:[^"]|"")*"|[^\\s"(),.]+)';
const PATH = `${NAME}(?:\\.${NAME})*`;
const pattern = (source: string) => new RegExp(`^${source.replaceAll(' ', '\\s+')}$`, 'is');

const CREATE_TABLE = pattern(`CREATE (FLEX(?:IBLE)? )?TABLE (${PATH})\\s*\\(.*`);
const ADD_CONSTRAINT = pattern(`ALTER TABLE (${PATH}) ADD (CONSTRAINT .*)`);
const CREATE_PROJECTION = pattern(`CREATE PROJECTION (${PATH})(.*)`);
const CONSTRAINT = pattern(`CONSTRAINT (${NAME}) ((PRIMARY KEY|UNIQUE|CHECK|FOREIGN KEY)\\s*\\(.*)`);
const REFERENCES = pattern(`\\s*REFERENCES (${PATH}).*`);
const PROJECTED = pattern(`(${NAME})(?: ENCODING (\\w+))?(?: ACCESSRANK \\d+)?`);
const PROJECTION_QUERY = pattern(
  `\\s*AS SELECT (.+?) FROM (${PATH})(?: ORDER BY (.+?))? (?:SEGMENTED BY (.+?) ALL NODES|UNSEGMENTED (?:ALL NODES|NODE ${NAME}))(?: (?:KSAFE|OFFSET)(?: \\d+)?)*`,
);
/** The comments are read from the catalogue, and a sequence is told of with its column. */
const ELSEWHERE = pattern('(COMMENT ON|CREATE (SCHEMA|SEQUENCE)|SELECT MARK_DESIGN_KSAFE)\\b.*');
/** With a work table's name before it, a projection's must still fit 128 bytes. */
const SUFFIX_BYTES = 80;

const partsOfPath = (path: string) => (path.match(new RegExp(NAME, 'g')) ?? []).map(unquote);
const namesIn = (list: string) => splitList(list).map(unquote);
const lastOf = (path: string) => String(partsOfPath(path).at(-1));

function statementsOf(script: string): string[] {
  const ends = tokenize(script, {}).filter(({ text }) => text === ';');
  return ends.map(({ start }, at) => script.slice(ends[at - 1]?.end, start).trim());
}

class ScriptReader {
  readonly found: Scripted = {
    keyName: undefined,
    projections: [],
    defaults: [],
    constraints: [],
    references: [],
    left: [],
  };

  constructor(private readonly table: Table) {}

  /** A script may also have the tables that this one refers to. */
  read(sql: string): void {
    const [, flex, created] = CREATE_TABLE.exec(sql) ?? [];
    const [, altered, constraint] = ADD_CONSTRAINT.exec(sql) ?? [];
    const [, projection, rest] = CREATE_PROJECTION.exec(sql) ?? [];
    if (created) {
      if (!this.isOwn(created)) return;
      if (flex) this.found.left.push('the flex table type');
      for (const item of splitList(String(splitAtFirstBrackets(sql)[1])))
        /^CONSTRAINT\s/i.test(item) ? this.constraint(item) : this.column(item);
    } else if (altered) {
      if (this.isOwn(altered)) this.constraint(String(constraint));
    } else if (projection) this.projection(lastOf(projection), String(rest));
    else if (/^CREATE\s+ACCESS\s+POLICY/i.test(sql)) this.found.left.push('an access policy');
    else if (!ELSEWHERE.test(sql)) this.found.left.push(excerpt(sql.replace(/\s+/g, ' ')));
  }

  private isOwn(path: string): boolean {
    const { schema, name } = this.table;
    return `.${schema}.${name}`.toLowerCase().endsWith(`.${partsOfPath(path).join('.').toLowerCase()}`);
  }

  private nameOf(sql: string): string | undefined {
    const isName = pattern(PATH).test(sql);
    return isName ? findNamed(this.table.columns, lastOf(sql))?.name : undefined;
  }

  private column(item: string): void {
    const [first, ...tokens] = tokenize(item, {});
    const column = this.nameOf(first?.text ?? '');
    if (!column) return;
    const words = tokens.map(({ text, depth }) => (depth === 0 ? text.toUpperCase() : ''));
    const value = tokens[words.indexOf('DEFAULT')];
    const isDrawn = tokens.some(({ text }) => /^(nextval|select)$/i.test(text));
    if (/^(IDENTITY|AUTO_INCREMENT)$/.test(String(words[0]))) this.found.left.push(`the IDENTITY of "${column}"`);
    else if (words.includes('USING')) this.found.left.push(`the query that fills "${column}"`);
    else if (value && isDrawn) this.found.left.push(`the default of "${column}", which reads a sequence or a table`);
    else if (value)
      this.found.defaults.push({
        column,
        sql: partsOf(
          item
            .slice(value.end)
            .replace(/\s+NOT\s+NULL$/i, '')
            .trim(),
          this.table,
        ),
      });
  }

  private constraint(item: string): void {
    const [, quoted = '', sql = '', kind = ''] = CONSTRAINT.exec(item) ?? [];
    const name = unquote(quoted);
    if (!kind) this.found.left.push(excerpt(item));
    else if (/^PRIMARY/i.test(kind)) this.found.keyName = name;
    else if (/^FOREIGN/i.test(kind)) {
      const [, columns = '', tail = ''] = splitAtFirstBrackets(sql);
      const [parent = '', schema, ...outer] = partsOfPath(REFERENCES.exec(tail)?.[1] ?? '').reverse();
      const place = { schema: schema && [...outer, schema].join('.'), name: parent };
      this.found.references.push({
        name,
        columns: namesIn(columns),
        parent: place,
        parentColumns: namesIn(splitAtFirstBrackets(tail)[1] ?? ''),
      });
    } else {
      const [start = '', inner = '', end = ''] = splitAtFirstBrackets(sql);
      const unique = /^U/i.test(kind);
      const listed = () =>
        splitList(inner).flatMap((each, at) => [at > 0 ? ', ' : '', { column: this.nameOf(each) ?? each }]);
      this.found.constraints.push({
        name,
        unique,
        sql: [`${start}(`, ...(unique ? listed() : partsOf(inner, this.table)), `)${end}`],
      });
    }
  }

  private projection(name: string, sql: string): void {
    const { table, found } = this;
    const [hints = '', list = '', query = ''] = splitAtFirstBrackets(sql);
    const [, selected = '', anchor = '', order, segmentation] = PROJECTION_QUERY.exec(query) ?? [];
    if (anchor && !this.isOwn(anchor)) return;
    const encodings = splitList(list).map((item) => PROJECTED.exec(item));
    const [names = [], orderBy = []] = [selected, order].map((items) =>
      items ? splitList(items).map((item) => this.nameOf(item)) : [],
    );
    if (
      !anchor ||
      encodings.length !== names.length ||
      encodings.includes(null) ||
      [...names, ...orderBy].includes(undefined)
    ) {
      found.left.push(`the projection ${name}, which does more than sort and encode columns`);
      return;
    }
    const base = /basename\(([^()]*)\)/.exec(hints)?.[1] ?? name;
    const own = base.toLowerCase().startsWith(`${table.name.toLowerCase()}_`)
      ? base.slice(table.name.length + 1)
      : undefined;
    const suffix = base.toLowerCase() === table.name.toLowerCase() ? 'super' : own;
    const fits = !!suffix && Buffer.byteLength(suffix) <= SUFFIX_BYTES;
    const projection: Projection<SqlPart[]> = {
      suffix: fits ? suffix : String(found.projections.length + 1),
      name: fits ? undefined : base,
      origin: /createtype\((\w)\)/.exec(hints)?.[1],
      columns: names.map((column, at) => ({ name: String(column), encoding: encodings[at]?.[2] })),
      isSuper: names.length === table.columns.length,
      orderBy: orderBy.map(String),
      segmentation: segmentation ? partsOf(segmentation, table) : undefined,
    };
    // Buddies differ only in their names and offsets. The target makes as many as its own K-safety needs.
    const shapeOf = (each: typeof projection) => JSON.stringify([each.columns, each.orderBy, each.segmentation]);
    if (!found.projections.some((other) => shapeOf(other) === shapeOf(projection))) found.projections.push(projection);
  }
}

export function readScript(script: string, table: Table): Scripted {
  const reader = new ScriptReader(table);
  for (const sql of statementsOf(script)) reader.read(sql);
  return reader.found;
}
