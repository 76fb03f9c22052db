import { quoteName, sqlFile } from '../../../database/sql/quoting.js';
import type { QualifiedName } from '../../../spi/plan.js';
import type { Session } from '../../../spi/session.js';

interface Grant {
  grantee: string;
  rights: string[];
  /** The statement that gives the same rights, or some of them, on another object. */
  on(object: string, some?: string[]): string;
}

/** Those that were granted. The owner's own are not among them. */
export async function grantsOn(
  session: Session,
  { schema, name }: QualifiedName,
  type: 'TABLE' | 'VIEW' | 'SCHEMA',
): Promise<Grant[]> {
  const rows = await session.query(sqlFile('vertica/grants.sql', { schema, name, type }));
  return rows.flatMap(([given, description]) => {
    const grantee = String(given);
    const whom = grantee.toLowerCase() === 'public' ? 'PUBLIC' : quoteName(grantee);
    const all = [...(description ?? '').matchAll(/([A-Z]+)(\*?)/g)];
    return ['', '*'].flatMap((star) => {
      const rights = all.flatMap(([, right, own]) => (own === star ? String(right) : []));
      const on = (object: string, some = rights) =>
        `GRANT ${some.join(', ')} ON ${object} TO ${whom}${star && ' WITH GRANT OPTION'}`;
      return rights.length > 0 ? { grantee, rights, on } : [];
    });
  });
}
