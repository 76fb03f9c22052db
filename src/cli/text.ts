/** Keeps a name or value from moving the cursor or changing the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** Lines up cells in columns. Those at the positions in `right` are numbers. */
export function table(rows: string[][], right: number[] = [], indent = ''): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const pad = (cell: string, at: number) => cell[right.includes(at) ? 'padStart' : 'padEnd'](widths[at] ?? 0);
  return cells.map((row) => `${indent}${row.map(pad).join('  ').trimEnd()}\n`).join('');
}

export function duration(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
