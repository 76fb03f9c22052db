// Guess: most error codes and wordings.

export class SqlError extends Error {
  constructor(
    readonly code: string,
    readonly sqlState: string,
    message: string,
  ) {
    super(message);
  }
}

export const compileError = (code: string, sqlState: string, text: string) =>
  new SqlError(code, sqlState, `SQL compilation error:\n${text}`);
export const syntaxError = (near = '<EOF>') => compileError('001003', '42000', `syntax error: unexpected '${near}'.`);
export const missing = (kind: string, name: string) =>
  compileError('002003', kind === 'Table' ? '42S02' : '02000', `${kind} '${name}' does not exist or not authorized.`);
export const exists = (name: string) => compileError('002002', '42710', `Object '${name}' already exists.`);
export const invalidIdentifier = (name: string) => compileError('000904', '42000', `invalid identifier '${name}'`);
export const cancelled = () => new SqlError('000604', '57014', 'SQL execution canceled');
/** For what Snowflake can do and the simulator cannot. */
export const lacks = (what: string) => new SqlError('000002', '0A000', `The simulator lacks ${what}.`);
