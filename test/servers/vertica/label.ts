const LABEL = /(?<=^(?:AT EPOCH \d+ )?[A-Z]+) \/\*\+LABEL\((\w+)\)\*\/|(?<=^[A-Z]+ \/\*\+DIRECT), LABEL\((\w+)\)/;

/** A statement without its LABEL hint, so that tests can match the one and look at the other. */
export function takeLabel(text: string): { sql: string; label?: string } {
  const [hint, alone, second] = LABEL.exec(text) ?? [];
  return hint ? { sql: text.replace(LABEL, ''), label: alone ?? second } : { sql: text };
}
