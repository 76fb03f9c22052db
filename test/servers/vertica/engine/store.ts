import { ANY, type DuckDBConnection, DuckDBInstance, DuckDBScalarFunction } from '@duckdb/node-api';
import { divisionByZero, SqlError } from '../errors.js';
import type { SqlType, Value } from '../types/types.js';
import { type Cells, fromStorage, quote, STORAGE_TYPES, storageType, toStorage } from './storage-types.js';

/** A function over values, none of them NULL, that DuckDB calls back into JavaScript for. */
export interface HostFunction {
  parameters: SqlType[];
  result: SqlType;
  run: (...values: never[]) => Value | null;
}

/** Carries an error through DuckDB, which keeps nothing of it but the text. */
const smuggle = ({ code, message, number }: SqlError) =>
  `<sql-error ${Buffer.from(JSON.stringify([code, message, number])).toString('hex')}>`;

/** SQL that fails with this error when it is evaluated. */
export const raise = (error: SqlError) => `error(${quote(smuggle(error))})`;

const KNOWN_FAILURES: [RegExp, SqlError][] = [
  [
    /must appear in the GROUP BY/i,
    new SqlError('42803', 'Column must appear in the GROUP BY clause or be used in an aggregate function', 2640),
  ],
  [
    /cannot contain (aggregates|window)|cannot be nested/i,
    new SqlError('42803', 'Aggregate or analytic function is not allowed here'),
  ],
  [
    /More than one row returned/i,
    new SqlError('21000', 'Subquery used as an expression returned more than one row', 4840),
  ],
  [/Overflow|out of range/i, new SqlError('22003', 'Value is out of range')],
  [/Division by zero/i, divisionByZero()],
  [/Table with name .* does not exist/, new SqlError('22V21', 'DDL interfered with this statement', 3000)],
];

/** The error a client should see. Anything unforeseen is an internal error, so that no test mistakes it for Vertica's. */
export function asSqlError(error: unknown): SqlError {
  if (error instanceof SqlError) return error;
  const text = error instanceof Error ? error.message : String(error);
  const [headline = ''] = text.split('\n');
  const smuggled = /<sql-error (\w+)>/.exec(headline)?.[1];
  if (smuggled) {
    const [code, message, number] = JSON.parse(Buffer.from(smuggled, 'hex').toString());
    return new SqlError(code, message, number ?? undefined);
  }
  return (
    KNOWN_FAILURES.find(([pattern]) => pattern.test(headline))?.[1] ??
    new SqlError('VX001', `Simulator failure: ${text}`)
  );
}

/** The DuckDB instance behind one simulated database. */
export class Store {
  private readonly ids = new Map<string, number>();
  private readonly functions: HostFunction[] = [];

  private constructor(private readonly instance: DuckDBInstance) {}

  static async open(): Promise<Store> {
    const instance = await DuckDBInstance.create(':memory:', {
      // With no background threads, nothing can wait for a host function while JavaScript waits for DuckDB.
      threads: '1',
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      temp_directory: '',
      max_expression_depth: '10000',
    });
    const store = new Store(instance);
    const connection = await store.connect();
    store.registerHostFunctions(connection);
    connection.closeSync();
    return store;
  }

  connect(): Promise<DuckDBConnection> {
    return this.instance.connect();
  }

  close(): void {
    this.instance.closeSync();
  }

  /** SQL that calls `host`. Equal keys give equal SQL, which GROUP BY needs to recognise an expression. */
  call(key: string, host: HostFunction, args: string[]): string {
    const id = this.ids.get(key) ?? this.functions.push(host) - 1;
    this.ids.set(key, id);
    return `host_${storageType(host.result)}(${id}, ${args.join(', ')})`;
  }

  private registerHostFunctions(connection: DuckDBConnection): void {
    for (const [name, returnType] of Object.entries(STORAGE_TYPES)) {
      const scalar = DuckDBScalarFunction.create({
        name: `host_${name}`,
        returnType,
        varArgsType: ANY,
        specialHandling: true,
        mainFunction: (info, input, output) => {
          try {
            if (input.rowCount === 0) return;
            const host = this.functions[input.getColumnVector(0).getItem(0) as number] as HostFunction;
            const columns = host.parameters.map((type, i) => fromStorage(input.getColumnValues(i + 1) as Cells, type));
            const results = Array.from({ length: input.rowCount }, (_, row) => {
              const values = columns.map((column) => column[row]);
              return values.includes(null) ? null : host.run(...(values as never[]));
            });
            for (const [row, value] of toStorage(results, host.result).entries()) output.setItem(row, value);
            output.flush();
          } catch (error) {
            info.setError(smuggle(asSqlError(error)));
          }
        },
      });
      connection.registerScalarFunction(scalar);
      scalar.destroySync();
    }
  }
}
