const UNITS = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

/** Reads `100MB` (powers of ten) or `64KiB` (powers of two). NaN where it is neither. */
export function parseBytes(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  return Math.round(Number(amount) * UNITS[unit as keyof typeof UNITS]);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  const amount = bytes / 1000 ** power;
  return `${Number(amount.toFixed(amount < 100 ? 1 : 0))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

const SECONDS = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };

/** Reads `10m` and the like. NaN where it has no such unit. */
export function parseSeconds(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim()) ?? [];
  return Number(amount) * SECONDS[unit as keyof typeof SECONDS];
}
