// A day is text, as YYYY-MM-DD.

export const DAY_MS = 86_400_000;

export const addDays = (day: string, days: number) =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);

export const isDay = (text: string) =>
  /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && addDays(text, 0) === text;

/** Without a zone, in this machine's. */
export const dayAt = (instant: number, timeZone: string | undefined) =>
  new Intl.DateTimeFormat('sv', { timeZone }).format(instant);
