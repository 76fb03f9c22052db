// Guess: most messages and numbers, and the SQLSTATEs of rarer errors, are approximate.
// SQLSTATE VX001 with `Simulator failure` is a bug in the simulator.

export type Severity = 'ERROR' | 'ROLLBACK' | 'FATAL' | 'WARNING' | 'NOTICE' | 'INFO';

/** An error or notice as the server reports it. `number` is Vertica's own code, beside the SQLSTATE. */
export class SqlError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly number?: number,
    readonly severity: Severity = 'ERROR',
  ) {
    super(message);
  }

  withSeverity(severity: Severity): SqlError {
    return new SqlError(this.code, this.message, this.number, severity);
  }
}

/** Ends a session without a word to the client. */
export class ConnectionGone extends Error {}

export const syntaxError = (message: string) => new SqlError('42601', message, 4856);
export const unsupported = (what: string) => new SqlError('0A000', `The simulator does not support ${what}`);
export const cancelled = () => new SqlError('57014', 'Execution canceled by operator', 3322);
export const sessionClosed = () => new SqlError('57V01', 'Session closed by operator', undefined, 'FATAL');
export const missingColumn = (name: string) => new SqlError('42703', `Column "${name}" does not exist`, 2624);
export const divisionByZero = () => new SqlError('22012', 'Division by zero', 3117);
export const idledOut = () => new SqlError('57V01', 'Session idle for too long', undefined, 'FATAL');
