import { expect, test } from 'vitest';
import { isExpiry } from '../../../src/connectors/vertica/snapshot.js';
import { sourceError } from '../../../src/core/errors.js';

test.each([
  ['vertica://etl@db/dw: Can not run historical queries at epochs prior to the Ancient History Mark', true],
  ['"ahm"."sales" was truncated or replaced', false],
  ['vertica://ahm@db/ahm: Division by zero', false],
])('%s tells of an expired epoch: %s', (problem, expired) => {
  expect(isExpiry(sourceError('statement_failed', problem))).toBe(expired);
});
