// Tells a night that is far from those before it.

/** How many earlier nights count, and how many it takes to know what is usual. */
export const WINDOW = 28;
const FEWEST = 5;
const ALIKE = 1.25;

interface Tolerance {
  /** By what factor a value must differ from the usual one, and by more than how much. */
  factor: number;
  noise: number;
}

export const median = (values: number[]): number | undefined => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Gives the usual value if this one is far from it. What has happened twice before, such as a quiet Sunday, is not
 * unusual.
 */
export function unusualBeside(value: number, earlier: number[], { factor, noise }: Tolerance): number | null {
  const recent = earlier.slice(-WINDOW);
  const usual = median(recent);
  if (usual === undefined || recent.length < FEWEST || Math.abs(value - usual) <= noise) return null;
  const factorTo = (other: number) => (other === value ? 1 : Math.max(value, other) / Math.min(value, other));
  return factorTo(usual) >= factor && recent.filter((other) => factorTo(other) <= ALIKE).length < 2 ? usual : null;
}
