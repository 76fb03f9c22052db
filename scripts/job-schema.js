// job.schema.json, for editors, from the options' declarations.
import { z } from 'zod';
import '../dist/app/registry.js';
import { optionKeys } from '../dist/job/keys.js';
import { declaredOptions, schemaOf } from '../dist/spi/parse-options.js';

const text = { type: 'string' };
const texts = { anyOf: [text, { type: 'array', items: text }] };
/** Any value may be a variable. */
const VARIABLE = { type: 'string', pattern: '\\$\\{(\\w+|date[+-]\\d+d)(:-.*)?\\}' };
const strictly = (properties, required = []) => ({
  type: 'object',
  properties,
  required,
  patternProperties: { '^x-': {} },
  additionalProperties: false,
});

export function jobSchema() {
  const { properties = {} } = z.toJSONSchema(schemaOf(declaredOptions()), { io: 'input', unrepresentable: 'any' });
  const options = Object.fromEntries(
    [...optionKeys()].map(([key, { name, help, pair }]) => {
      const forms = [properties[name], VARIABLE, ...(pair ? [{ type: 'object', additionalProperties: text }] : [])];
      return [key, { description: help || undefined, anyOf: forms }];
    }),
  );
  const ordering = { enabled: { anyOf: [{ type: 'boolean' }, VARIABLE] }, after: texts };
  const load = strictly({ ...options, ...ordering });
  const onTarget = { target: text, timeout: options.timeout, warehouse: options.warehouse, ...ordering };
  const exec = strictly({ exec: texts, repeatable: ordering.enabled, ...onTarget }, ['exec']);
  const assertion = strictly({ assert: text, ...onTarget }, ['assert']);
  const webhook = { anyOf: [text, strictly({ webhook: text }, ['webhook'])] };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A bulkhaul job',
    ...strictly(
      {
        source: text,
        target: text,
        schedule: { anyOf: [text, strictly({ cron: text, timezone: text }, ['cron'])] },
        max_sessions: { anyOf: [{ type: 'integer', minimum: 1 }, VARIABLE] },
        queue: text,
        on_failure: webhook,
        on_success: webhook,
        retry: strictly({ times: { anyOf: [{ type: 'integer', minimum: 0, maximum: 100 }, VARIABLE] }, after: text }),
        vars: { type: 'object', additionalProperties: { type: ['string', 'number', 'boolean', 'null'] } },
        defaults: strictly(options),
        tables: { type: 'object', minProperties: 1, additionalProperties: { anyOf: [load, exec, assertion] } },
      },
      ['tables'],
    ),
  };
}
