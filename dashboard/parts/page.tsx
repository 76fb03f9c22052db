import { type ComponentChildren, createContext } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { get } from '../api.js';
import { thisVisit, visitId } from '../navigation.js';
import { type Polled, usePolled } from '../polling.js';
import { SignIn } from './sign-in.js';
import { Steady } from './steady.js';

/** Shows why an action was refused, until the next one. */
export const Refusals = createContext((_message: string) => {});

interface PageProps<Data> {
  polled: Polled<Data>;
  /** For the tab, with the status first. */
  title(data: Data): string;
  /** The links above it, after that to the first page. */
  trail?(data: Data): [text: string, href?: string][];
  children(data: Data): ComponentChildren;
}

function useKeptScroll(isShown: boolean): void {
  useLayoutEffect(() => {
    if (!isShown) return;
    const [visit, id] = [thisVisit(), visitId()];
    scrollTo(0, Number(visit.get('scroll') ?? 0));
    const keep = () => history.state?.visit === id && visit.set('scroll', scrollY);
    addEventListener('scroll', keep);
    return () => removeEventListener('scroll', keep);
  }, [isShown]);
}

/** What every page has: the title, the notices, and the form to sign in. */
export function Page<Data>({ polled: { data, error }, title, trail, children }: PageProps<Data>) {
  const status = usePolled(() => get<{ problem: string | null }>('status'));
  const [refusal, setRefusal] = useState('');
  const isSignedOut = error?.code === 'unauthorized';
  const trouble = isSignedOut ? undefined : (error?.message ?? status.data?.problem);
  const heading = isSignedOut ? 'Sign in' : error?.code === 'not_found' ? 'Not found' : data && title(data);
  const warning = trouble && error?.code !== 'not_found' && (error ? 'Out of date' : 'Service failing');
  useEffect(() => {
    document.title = [warning, heading, 'bulkhaul'].filter(Boolean).join(' · ');
  }, [warning, heading]);
  useKeptScroll(!!data);
  if (isSignedOut) return <SignIn />;
  return (
    <Refusals.Provider value={setRefusal}>
      <main class={error && data ? 'stale' : undefined}>
        <div id="notice" role="alert">
          {trouble && <p>{trouble}</p>}
          {refusal && <p>{refusal}</p>}
        </div>
        {trail && (
          <nav aria-label="Where you are">
            <a href="#/">Jobs</a>
            {data && trail(data).map(([text, href]) => <span>{href ? <a href={href}>{text}</a> : text}</span>)}
          </nav>
        )}
        {data && <Steady>{children(data)}</Steady>}
      </main>
    </Refusals.Provider>
  );
}
