// The token is sent in a header and never kept in a cookie, so no other site's request can carry it. It is not kept
// on disk either: a new tab asks those that are open.

const KEY = 'bulkhaul-token';
const ANSWER_MS = 300;
const tabs = new BroadcastChannel(KEY);

export const token = () => sessionStorage.getItem(KEY);

export function signIn(given: string): void {
  sessionStorage.setItem(KEY, given);
  dispatchEvent(new Event('signin'));
}

/** The link that `serve` prints. Its token leaves the address bar and the tab's history before anything is fetched. */
export function takeTokenFromLink(): void {
  const [, given] = /^#token=([!-~]+)$/.exec(location.hash) ?? [];
  if (!given) return;
  history.replaceState(null, '', '#/');
  signIn(given);
}

tabs.onmessage = ({ data }: MessageEvent<string | null>) => {
  if (data === null && token()) tabs.postMessage(token());
  if (data !== null && !token()) signIn(data);
};

/** An answer that comes later still signs this tab in. */
export async function askOtherTabs(): Promise<void> {
  if (token()) return;
  tabs.postMessage(null);
  await new Promise((resolve) => {
    addEventListener('signin', resolve, { once: true });
    setTimeout(resolve, ANSWER_MS);
  });
}
