// Chooses the delimiter, or checks the one that is set. Where two readings fit, the file is refused.
import { malformed } from "../../faults.js";
import { isDecimal } from "./cells.js";
import { checkFirstLine, laterHeaderOf, SET_SKIP_LINES } from "./header.js";
import type { CsvRecord } from "./records.js";
import { filledWidth, fits, sampleOf, type Sample } from "./sample.js";
import type { CsvOptions, Table } from "./table.js";

const NAMES = new Map([
  [",", "commas"],
  [";", "semicolons"],
  ["\t", "tabs"],
  ["|", "vertical bars"],
]);
export const DELIMITERS = [...NAMES.keys()];

/** These are never chosen, but a column that has one on every line is hardly meant as one column. */
const RARE_DELIMITERS = [/~/, /\^/, /¦/, /[^\P{Cc}\t\r\n]/u, /:(?! )/, /\S {2,}\S/];

const isSplit = ({ cells }: CsvRecord): boolean => cells.length > 1;
const countOf = (sample: Sample, test: (row: CsvRecord) => boolean): number => sample.rows.filter(test).length;
/** The rows that fit are no measure, since a wrong delimiter makes several rows of a value that has several lines. */
const misfitting = (sample: Sample): number => countOf(sample, (row) => !fits(row, sample.width));
const bareQuotes = ({ header, rows }: Sample): number => [header, ...rows].filter((row) => row?.hasBareQuote).length;
const firstWidth = ({ header, rows }: Sample): number => (header ?? rows[0])?.cells.length ?? 0;

const givesColumns = ({ header, rows, width }: Sample): boolean =>
  header ? isSplit(header) && !header.broken : width > 1 && rows.some(isSplit);

const splitsMostRows = (sample: Sample): boolean => 2 * countOf(sample, isSplit) >= sample.rows.length;

/** Every comma in the rows could as well be a decimal comma or punctuation. */
const hasDoubtfulCommas = ({ delimiter, rows }: Sample): boolean =>
  delimiter === "," && !rows.some(({ text }) => /(?<!\d),(?! )|,(?![\d ])/.test(text));

function isPlainlyBetter(sample: Sample, other: Sample): boolean {
  if (misfitting(sample) === misfitting(other)) return bareQuotes(sample) < bareQuotes(other);
  return (
    misfitting(sample) < misfitting(other) && (!hasDoubtfulCommas(sample) || firstWidth(sample) > firstWidth(other))
  );
}

const seemsToUse = ({ delimiter }: Sample): string =>
  `The CSV seems to use ${NAMES.get(delimiter)}. Change the delimiter setting, or leave it blank.`;

/** Whether `other` puts the delimiter that is set in doubt. */
function displaces(other: Sample, set: Sample, { header }: CsvOptions): boolean {
  if (!givesColumns(other)) return false;
  if (!givesColumns(set)) return !(header === "yes" && hasDoubtfulCommas(other));
  // The comma is often set without a look at the file, so it must also hold its own where it does give columns.
  if (set.delimiter !== "," || set.rows.length === 0 || !splitsMostRows(other)) return false;
  if (isPlainlyBetter(set, other)) return false;
  return hasDoubtfulCommas(set) || firstWidth(other) > firstWidth(set) || isPlainlyBetter(other, set);
}

/** One column has no delimiter. The comma serves, unless the column holds amounts with decimal commas. */
function delimiterForOneColumn(samples: Sample[]): string {
  const split = samples.find(({ delimiter }) => delimiter === ",")?.rows.filter(isSplit) ?? [];
  return split.length > 0 && split.every(({ text }) => isDecimal(text)) ? ";" : ",";
}

/** Gives nothing if every delimiter leaves one column. */
function theOneThatFits(samples: Sample[], options: CsvOptions): Sample | undefined {
  const possible = samples.filter(givesColumns).toSorted((a, b) => firstWidth(b) - firstWidth(a));
  const contenders = possible.some(splitsMostRows) ? possible.filter(splitsMostRows) : possible;
  const [widest] = contenders;
  if (!widest) return undefined;
  const best = contenders.find((one) => contenders.every((other) => other === one || isPlainlyBetter(one, other)));
  // With no rows there is nothing to misread.
  if (best || widest.rows.length === 0) return best ?? widest;
  for (const contender of options.header === "auto" ? contenders : []) checkFirstLine(contender);
  const names = contenders.map(({ delimiter }) => NAMES.get(delimiter)).join(" or with ");
  throw malformed(`The CSV can be read with ${names} between its values. Choose one in the delimiter setting.`);
}

/** A table of one column looks much like a title over a table, or like a table with another delimiter. */
function checkOneColumn(chosen: Sample, samples: Sample[]): void {
  const { header, rows } = chosen;
  const isElsewhere = (other: Sample): boolean =>
    2 * countOf(other, (row) => filledWidth(row) > 1 && !isDecimal(row.text)) > rows.length;
  // A spreadsheet that has taken each line for one cell saves it in quotes.
  const isWrapped = /\t|[,;|]\S/.test(header?.cells[0] ?? "");
  const hasRare = RARE_DELIMITERS.some((rare) => header && [header, ...rows].every(({ text }) => rare.test(text)));
  const hasWider = rows.some((row) => !row.broken && !fits(row, 1));
  if (!isWrapped && !hasWider && !samples.some(isElsewhere) && !(hasRare && rows.length > 0)) return;
  throw malformed(
    `The CSV gives one column, but its lines seem to have more. Check the delimiter setting. ${SET_SKIP_LINES} ` +
      "If it has one column, set header to yes or no, and delimiter to a character that it does not hold.",
  );
}

/** A title may have another delimiter than its table, or none, so the header is sought with each. */
function checkForTitle(chosen: Sample, samples: Sample[], options: CsvOptions): void {
  const misfits = new Set(chosen.rows.filter((row) => !fits(row, chosen.width)).map(({ line }) => line));
  // A comma in the title, another in the header, and decimal commas in the rows can all fit by chance.
  const fitsByChance = (other: Sample): boolean =>
    hasDoubtfulCommas(chosen) && other.rows.some((row) => isSplit(row) && row.cells.some(isDecimal));
  for (const sample of [chosen, ...samples]) {
    const line = laterHeaderOf(sample);
    if (line === undefined || !(misfits.has(line) || fitsByChance(sample))) continue;
    const also = options.delimiter && sample.delimiter !== chosen.delimiter ? ` ${seemsToUse(sample)}` : "";
    throw malformed(`The CSV seems to have its header at line ${line}. If so, set skipLines to ${line - 1}.${also}`);
  }
}

/** The start of the table, read with its delimiter. @throws FaultError if that is in doubt */
export function chooseDelimiter(table: Table, options: CsvOptions): Sample {
  const read = (delimiter: string): Sample => sampleOf(table, delimiter, options);
  if (table.declared) {
    const declared = read(table.declared);
    checkForTitle(declared, [], options);
    return declared;
  }
  const set = options.delimiter ? read(options.delimiter) : undefined;
  const others = DELIMITERS.filter((other) => other !== set?.delimiter && table.text.includes(other)).map(read);
  const chosen = set ?? theOneThatFits(others, options) ?? read(delimiterForOneColumn(others));
  const rival = set && others.find((other) => displaces(other, set, options));
  if (rival) throw malformed(seemsToUse(rival));
  checkForTitle(chosen, others, options);
  const isVouchedFor = set && options.header !== "auto";
  if (chosen.width === 1 && !givesColumns(chosen) && !isVouchedFor) checkOneColumn(chosen, others);
  return chosen;
}
