// The entry point of a thread that moves chunks.
import type { MessagePort } from 'node:worker_threads';
import { faultOf, type Order, type Outcome, type Standing } from '../core/dispatch.js';
import type { CopyOptions } from '../core/options.js';
import { Rejects } from '../run/rejects.js';
import type { Role } from '../state/history.js';
import { attemptOrder } from './attempt-order.js';
import { Job } from './job.js';

const REPORT_MS = 200;

export interface ThreadTask {
  options: CopyOptions;
  role: Role;
  order: Order;
  /** Where the run keeps this table's rejects. */
  stateFolder: string;
  position: number;
  /** Carries standings out. Any message that comes in stops the attempt. */
  port: MessagePort;
}

export default async function attempt({
  options,
  role,
  order,
  stateFolder,
  position,
  port,
}: ThreadTask): Promise<Outcome> {
  const standing: Standing = { worker: '', rows: 0, bytes: 0, warnings: [] };
  const stop = new AbortController();
  port.on('message', () => stop.abort());
  const timer = setInterval(() => port.postMessage(standing), REPORT_MS);
  try {
    const job = new Job(options, role);
    const rejects = new Rejects(order.plan, job.options, stateFolder, position);
    const receipt = await attemptOrder(job, order, { signal: stop.signal, standing }, rejects);
    return { ...standing, receipt };
  } catch (error) {
    return { ...standing, fault: faultOf(error) };
  } finally {
    clearInterval(timer);
    port.close();
  }
}
