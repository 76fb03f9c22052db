// Of all that a collation does, only whether it ignores the case of ASCII letters is simulated.
// A session's locale governs comparisons, joins and groups. Vendor: About locale (24.2).
// Guess: SET LOCALE works within a transaction, and takes the name that SHOW gave. COLLATION follows it, and HASH does
// not (doctor: `locale`).
export const BINARY_LOCALE = 'en_US@collation=binary';

export const ignoresCase = (locale: string) => /_S[12]\b|colStrength=(primary|secondary)/i.test(locale);

/** As SHOW gives it: the name, then its short form. */
export function showLocale(locale: string): string {
  const strength = /_S([12])\b/i.exec(locale)?.[1];
  if (strength) return `en@colstrength=${strength === '1' ? 'primary' : 'secondary'} (LEN_S${strength})`;
  const short = locale === BINARY_LOCALE ? 'LEN_KBINARY' : ignoresCase(locale) ? 'LEN_S1' : 'LEN';
  return `${locale} (${short})`;
}
