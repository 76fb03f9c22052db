import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES } from './page.js';

const proseOf = (page) => readFileSync(page, 'utf8').replace(/^```[\s\S]*?^```$/gm, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const links = PAGES.flatMap((page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    file: path ? join(dirname(page), path) : page,
    anchor,
  })),
);

test('each link leads to a file, and to a heading that it has', () => {
  expect(links.length).toBeGreaterThan(50);
  const isSound = ({ file, anchor }) => existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
  expect(links.filter((link) => !isSound(link))).toEqual([]);
});

test('each link works in the installed package', () => {
  const shipped = [...JSON.parse(readFileSync('package.json', 'utf8')).files, 'README.md', 'LICENSE'];
  expect(links.filter(({ file }) => !shipped.includes(file.split('/')[0]))).toEqual([]);
});

test('the README leads to every page', () => {
  const listed = links.filter(({ page }) => page === 'README.md').map(({ file }) => file);
  expect(PAGES.filter((page) => page !== 'README.md' && !listed.includes(page))).toEqual([]);
});
