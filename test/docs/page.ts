// Reads a page of the manual as the steps that its reader would take.
import { globSync } from 'tinyglobby';

export const PAGES = globSync(['*.md', 'docs/**/*.md']).sort();

const FENCE = /^(<!-- Not run: .* -->\n\n)?```(\w*)\n([\s\S]*?)^```$/dgm;
/** A command, with the lines that continue it or that its here-document holds. Then what it prints. */
const PROMPTED = /^\$ (.*<<'?EOF'?\n[\s\S]*?^EOF|(?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)/dgm;

const writing = (file, text) => `mkdir -p "$(dirname ${file})"; cat > ${file} <<'END OF FILE'\n${text}END OF FILE`;

/**
 * A console block has commands with their output, and an sh block commands that only have to succeed. A YAML block
 * that starts with its file's name is saved. So is what `cat` shows of a file that no command has made.
 */
export function stepsOf(text) {
  return [...text.matchAll(FENCE)].flatMap(({ 1: skipped, 2: language, 3: body, indices }) => {
    const [, named] = /^# (\S+\.yaml)\n/.exec(body) ?? [];
    if (language === 'yaml' && named) return [{ command: writing(named, body) }];
    if (skipped || !['sh', 'console'].includes(language)) return [];
    if (language === 'sh')
      return body.split(/(?<!\\)\n/).flatMap((command) => (/^[^#]/.test(command) ? { command } : []));
    return [...body.matchAll(PROMPTED)].map(({ 1: command, 2: shown, indices: within }) => {
      const [, file] = /^cat (\S+)$/.exec(command) ?? [];
      const place = within[2].map((at) => at + indices[3][0]);
      return { command: file ? `[ -e ${file} ] || { ${writing(file, shown)}\n}; ${command}` : command, shown, place };
    });
  });
}

/** What differs from one run to the next. The sample data is all of 2025. */
const CHANGING = [
  [/\d{8}-\d{6}-[\da-f]{6}/g, 'RUN'],
  [/\d+\.\d s( +[\d,]+(?= ))?/g, 'SECONDS'],
  [/\b(?!2025)\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+/g, 'NOW'],
  [/\b(postgres|vertica|snowflake|redis):\/\/[^\s,]*[^\s,:.]/g, 'ADDRESS'],
  [/epoch \d+/g, 'EPOCH'],
  // Whichever table is first makes it.
  [/\S+: (?=Created the schema)/g, ''],
  [/ +/g, ' '],
];

const steady = (text) => CHANGING.reduce((rest, [from, to]) => rest.replace(from, to), text);

/** The pattern of what a page shows, in which a line of three dots stands for any lines. */
export function isShown(shown, printed) {
  const literal = (part) => part.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  const parts = steady(shown).split(/^ ?\.\.\.\n/m);
  return new RegExp(`^${parts.map(literal).join('(.*\\n)*')}$`).test(steady(printed));
}
