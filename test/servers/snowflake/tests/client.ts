import { onTestFinished } from 'vitest';
import { type SnowflakeOptions, startSnowflake } from '../index.js';

// Without the first switch, importing the driver probes cloud metadata addresses.
process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION = 'true';
process.env.SNOWFLAKE_DISABLE_MINICORE = 'true';
process.env.SF_TELEMETRY_DISABLE_CONNECTION_SHAPE = 'true';
process.env.AWS_EC2_METADATA_DISABLED = 'true';
const { default: sdk } = await import('snowflake-sdk');
sdk.configure({ logLevel: 'OFF', useEnvProxy: false });

/** Starts a simulator for one test, and connects the real driver to it. */
export async function start(options: SnowflakeOptions = {}) {
  const server = await startSnowflake({ user: 'ann', password: 'pw', ...options });
  onTestFinished(() => server.close());
  const connect = async (settings = {}) => {
    const connection = sdk.createConnection({
      accessUrl: `http://127.0.0.1:${server.port}`,
      account: 'testaccount',
      username: 'ann',
      password: 'pw',
      database: 'DB',
      warehouse: 'WH',
      ...settings,
    });
    await new Promise((resolve, reject) =>
      connection.connectAsync((error) => (error ? reject(error) : resolve(0))).catch(reject),
    );
    const objects = (sqlText, more = {}) =>
      new Promise<Record<string, unknown>[]>((resolve, reject) => {
        connection.execute({ sqlText, ...more, complete: (error, _, rows) => (error ? reject(error) : resolve(rows)) });
      });
    const run = async (sqlText, more = {}) => (await objects(sqlText, more)).map(Object.values);
    return { connection, objects, run, close: () => new Promise((resolve) => connection.destroy(resolve)) };
  };
  return { server, connect, ...(await connect()) };
}
