import { post } from './api.js';

/** Makes an element from `tag.class.class`. Children that are strings become text nodes: nothing is ever parsed. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child));
  return element;
}

export const set = Object.assign;
export const link = (href, ...children) => set(h('a', children), { href });
export const jobHref = (name) => `#/jobs/${encodeURIComponent(name)}`;
export const runHref = (run) => `#/runs/${encodeURIComponent(run)}`;

export const badge = (status, label = status) => h(`span.badge.${status}`, label);

/** `main.js` performs the action, so that it can show a refusal and what has changed. */
export function button(label, action) {
  const element = set(h('button', label), { type: 'button' });
  element.onclick = () => element.dispatchEvent(new CustomEvent('act', { bubbles: true, detail: action }));
  return element;
}

export const startButton = (job) =>
  button('Run now', async () => {
    location.hash = runHref((await post(`jobs/${encodeURIComponent(job)}/runs`)).run);
  });

export const runButtons = ({ run, cancellable, resumable }) => [
  cancellable && button('Cancel', () => post(`runs/${run}/cancel`)),
  resumable && button('Resume', () => post(`runs/${run}/resume`)),
];

export const fact = (label, ...value) => h('div.fact', h('span.label', label), value);

export const table = (headings, rows) =>
  h(
    'div.scroll',
    h(
      'table',
      h(
        'thead',
        h(
          'tr',
          headings.map((heading) => h('th', heading)),
        ),
      ),
      h(
        'tbody',
        rows.map((cells) =>
          h(
            'tr',
            cells.map((cell) => h('td', cell)),
          ),
        ),
      ),
    ),
  );

/** Stays open or shut when the page is drawn again. */
export const fold = (id, title, ...content) => set(h('details', h('summary', title), content), { id });
