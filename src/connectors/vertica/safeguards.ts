import type { Safeguards } from '../../database/safeguards.js';

export const safeguards: Safeguards = {
  privateClause: 'EXCLUDE SCHEMA PRIVILEGES',

  keepsNoRows: async (_session, { known }) => known?.keepsNoRows,

  // Each session draws from a block of its own, so nothing shows whether a restart would go backwards.
  async sequences(_session, { known }, among) {
    const advance = async (_: bigint, greatest: bigint) =>
      `If it is not past ${greatest}, move it there with ALTER SEQUENCE ... RESTART WITH`;
    return among.filter((column) => known?.sequenced.includes(column.name)).map((column) => ({ column, advance }));
  },
};
