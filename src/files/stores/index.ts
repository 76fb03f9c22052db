import { join } from 'node:path';
import type { Side } from '../../core/errors.js';
import { isStorePath } from '../../spi/address.js';
import type { Site } from '../../spi/connector.js';
import { localStore } from './local.js';
import { ObjectStore } from './object-store.js';
import type { Store, StoredFile } from './store.js';

/** The store that holds a source's path. It serves every name in the same bucket or container. */
export async function storeFor(path: string): Promise<Store> {
  return isStorePath(path) ? objectStoreFor(path, 'source') : localStore;
}

/** An endpoint that is set on this machine wins over that of `site`. */
export async function objectStoreFor(url: string, side: Side, site: Site = {}): Promise<ObjectStore> {
  const [scheme, , first = '', second = ''] = url.split('/');
  const bucket =
    scheme === 's3:'
      ? await (await import('./s3.js')).openBucket(first, site)
      : await (await import('./azure.js')).openContainer(first, second, site);
  return new ObjectStore(bucket, side);
}

/** Joins a name to a path or to a URL. */
export function inFolder(folder: string, name: string): string {
  return isStorePath(folder) ? folder.replace(/\/?$/, '/') + name : join(folder, name);
}

/** Finds a manifest or a log of ours. A passing failure of a store must not make their folder look like plain files. */
export function findMarker(store: Store, folder: string, name: string): Promise<StoredFile | undefined> {
  return store.find(inFolder(folder, name)).catch((error): undefined => {
    if (isStorePath(folder) && error.code !== 'permission_denied') throw error;
  });
}
