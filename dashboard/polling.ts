import { useEffect, useState } from 'preact/hooks';
import type { ApiError } from './api.js';

const [BUSY_MS, IDLE_MS] = [1000, 5000];

export interface Polled<Data> {
  /** The last that came. */
  data?: Data | undefined;
  error?: ApiError | undefined;
}

export const refresh = () => dispatchEvent(new Event('refresh'));

/** Loads again and again: quickly while `isBusy`, and at once after an action or a change of `key`. */
export function usePolled<Data>(load: () => Promise<Data>, isBusy?: (data: Data) => boolean, key = ''): Polled<Data> {
  const [polled, setPolled] = useState<Polled<Data>>({});
  useEffect(() => {
    let timer: number | undefined;
    let latest = 0;
    async function poll(): Promise<void> {
      const turn = ++latest;
      clearTimeout(timer);
      const { data, error }: Polled<Data> = await load().then(
        (found) => ({ data: found }),
        (thrown) => ({ error: thrown }),
      );
      if (turn !== latest) return;
      setPolled((before) => ({ data: data ?? before.data, error }));
      timer = window.setTimeout(poll, data && isBusy?.(data) ? BUSY_MS : IDLE_MS);
    }
    const events = ['refresh', 'signin'];
    for (const event of events) addEventListener(event, poll);
    void poll();
    return () => {
      latest++;
      clearTimeout(timer);
      for (const event of events) removeEventListener(event, poll);
    };
  }, [key]);
  return polled;
}
