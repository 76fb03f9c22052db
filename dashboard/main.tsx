import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { visitId } from './navigation.js';
import { JobPage } from './pages/job.js';
import { OverviewPage } from './pages/overview.js';
import { RejectsPage } from './pages/rejects.js';
import { RunPage } from './pages/run.js';
import { TablePage } from './pages/table.js';
import { askOtherTabs, takeTokenFromLink } from './token.js';

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function Routed() {
  const [, kind, name, more] = location.hash.split('/').map(decoded);
  if (kind === 'jobs' && name) return <JobPage name={name} before={more} />;
  if (kind === 'runs' && name) return <RunPage run={name} />;
  if (kind === 'tables' && name && more) return <TablePage job={name} name={more} />;
  if (kind === 'rejects' && name && more) return <RejectsPage run={name} position={Number(more)} />;
  return <OverviewPage />;
}

function App() {
  const [visit, setVisit] = useState(visitId);
  useEffect(() => {
    const follow = () => {
      takeTokenFromLink();
      setVisit(visitId());
    };
    addEventListener('hashchange', follow);
    follow();
  }, []);
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <img src="assets/icon.svg" alt="" width="22" height="22" />
          bulkhaul
        </a>
        <small>Times in {Intl.DateTimeFormat().resolvedOptions().timeZone}</small>
      </header>
      <Routed key={visit} />
    </>
  );
}

// The browser would restore it before the page's data is there.
history.scrollRestoration = 'manual';
takeTokenFromLink();
await askOtherTabs();
render(<App />, document.body);
