import { requirePrograms } from './programs.js';

/** A test restarts its Redis, so each starts its own. Gives the variable by which they find the program. */
export function findRedis() {
  const [program] = requirePrograms({ title: 'Redis', debian: ['redis-server'], conda: 'redis-server' }, [
    'redis-server',
  ]);
  return { BULKHAUL_TEST_REDIS_SERVER: program };
}
