// The link between two clusters is theirs to encrypt, so we can only ask whether they will.

import { targetError } from '../../core/errors.js';
import { optionalRow } from '../../database/database.js';
import { sqlFile } from '../../database/sql/quoting.js';
import { isLocal, modeInForce, parseTls, type TlsMode } from '../../database/wire/tls.js';
import type { ServerAddress } from '../../spi/address.js';
import type { Session } from '../../spi/session.js';
import { parseLogin, TLS_NAMES } from './login.js';

const STRICTNESS: Record<TlsMode, number> = { disable: 0, prefer: 0, require: 1, 'verify-ca': 2, 'verify-full': 3 };
/** The values of ImportExportTLSMode, by strictness. */
export const LINK_MODES = ['PREFER', 'REQUIRE', 'VERIFY_CA', 'VERIFY_FULL'];

/** As much as `peer_tlsmode` asks, or else as our own connections to the two must have. */
function linkStrictness(addresses: ServerAddress[]): number {
  const names = { ...TLS_NAMES, mode: 'peer_tlsmode' };
  const given = addresses.flatMap(({ settings }) => parseTls(names, settings.peer_tlsmode, {}).mode ?? []);
  const own = addresses.map((address) => modeInForce(parseLogin(address).tls, isLocal(address.host || 'localhost')));
  return Math.max(...(given.length > 0 ? given : own).map((mode) => STRICTNESS[mode]));
}

/** What a user may not see counts as absent. */
export async function encryptionOf(session: Session): Promise<{ login: number; rows: boolean }> {
  const [login = 0, byParameter] = await optionalRow(session, sqlFile('vertica/link-tls.sql'));
  const configured = "SELECT COUNT(*) FROM tls_configurations WHERE name = 'data_channel' AND mode <> 'DISABLE'";
  return { login, rows: !!(byParameter || (await optionalRow(session, configured))[0]) };
}

type Cluster = { address: ServerAddress; session: Session };

/** Before `caller` is given the password of `peer`. */
export async function checkLink(caller: Cluster, peer: Cluster): Promise<void> {
  const wanted = linkStrictness([caller.address, peer.address]);
  if (wanted === 0) return;
  const refusal = ({ address }: Cluster, lack: string, mode: string) =>
    targetError(
      'tls_failed',
      `The link between the clusters is not known to be safe: ${address.shown} shows ${lack}`,
      `Configure that or leave --method out, or set peer_tlsmode=${mode} in either address to use the link as it is`,
    );
  const [ofCaller, ofPeer] = [await encryptionOf(caller.session), await encryptionOf(peer.session)];
  if (!ofCaller.rows || !ofPeer.rows)
    throw refusal(ofCaller.rows ? peer : caller, 'no internode TLS, which is what encrypts the rows', 'prefer');
  if (ofCaller.login >= wanted) return;
  const mode = String(LINK_MODES[ofCaller.login]).toLowerCase().replace('_', '-');
  throw refusal(caller, `an ImportExportTLSMode weaker than ${LINK_MODES[wanted]}`, mode);
}
