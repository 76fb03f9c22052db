import type { OutputOptions } from '../../files/options.js';
import { type Parsed, under } from '../../spi/option.js';
import { textOption } from '../../spi/option-kinds.js';

export const snowflakeOptions = under('Snowflake:', {
  snowflakeStage: textOption(
    '<name>',
    "the stage that the files go through, as NAME or SCHEMA.NAME (default: the user's own)",
  ),
  warehouse: textOption('<name>', "the Snowflake warehouse (default: the address's)", { tuning: true }),
});

export type SnowflakeOptions = OutputOptions & Parsed<typeof snowflakeOptions>;
