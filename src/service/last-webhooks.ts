import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { lstatSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isPrivate, PRIVATE_FILE } from '../core/private-files.js';
import { substitute } from '../core/variables.js';
import type { ServiceState } from '../state/service-state.js';

const [CIPHER, KEY_BYTES, NONCE_BYTES, TAG_BYTES] = ['aes-256-gcm', 32, 12, 16] as const;

/**
 * Each job's `on_failure` as it was last read, for a start at which its file is broken. The URL is a secret, so its
 * variables stay names, and the rest is encrypted: the state database alone gives nothing away.
 */
export class LastWebhooks {
  constructor(private readonly state: ServiceState) {}

  keep(job: string, template: string | undefined): void {
    if (template !== this.templateOf(job)) this.state.keepWebhook(job, template && this.seal(template));
  }

  /** Throws if it has a variable that is no longer set. */
  urlOf(job: string): string | undefined {
    const template = this.templateOf(job);
    return template && substitute(template);
  }

  private seal(text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.key(), nonce);
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString('base64');
  }

  private templateOf(job: string): string | undefined {
    const sealed = Buffer.from(this.state.sealedWebhook(job) ?? '', 'base64');
    if (sealed.length === 0) return undefined;
    const decipher = createDecipheriv(CIPHER, this.key(), sealed.subarray(0, NONCE_BYTES));
    decipher.setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      // The key has been replaced.
      return undefined;
    }
  }

  private key(): Buffer {
    const path = join(this.state.folder, 'webhook-key');
    const file = lstatSync(path, { throwIfNoEntry: false });
    if (file?.size === KEY_BYTES && isPrivate(file)) return readFileSync(path);
    const key = randomBytes(KEY_BYTES);
    rmSync(path, { force: true });
    writeFileSync(path, key, { flag: 'wx', mode: PRIVATE_FILE, flush: true });
    return key;
  }
}
