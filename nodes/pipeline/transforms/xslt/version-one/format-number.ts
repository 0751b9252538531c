// XSLT 1.0's format-number(), with libxslt's results. Later versions read a picture differently, and round half to even.

const STANDARD = {
  "decimal-separator": ".",
  "grouping-separator": ",",
  "pattern-separator": ";",
  "minus-sign": "-",
  "zero-digit": "0",
  digit: "#",
  percent: "%",
  "per-mille": "‰",
  infinity: "Infinity",
  NaN: "NaN",
};
type Symbols = typeof STANDARD;

/** The attributes of an xsl:decimal-format. */
export type DecimalFormat = Record<string, string>;

/** The picture for one sign. */
interface Part {
  prefix: string;
  /** The digits and separators, in the standard symbols. */
  digits: string;
  suffix: string;
  multiplier: number;
}

const DIGITS = /^([#,]*[0,]*)(?:(\.)(0*)(#*))?$/;

function partsOf(picture: string, symbols: Symbols): [Part, ...Part[]] {
  const active = new Map(
    (["digit", "zero-digit", "decimal-separator", "grouping-separator"] as const).map((name) => [
      symbols[name],
      STANDARD[name],
    ]),
  );
  const newPart = (): Part => ({ prefix: "", digits: "", suffix: "", multiplier: 1 });
  let part = newPart();
  const parts: [Part, ...Part[]] = [part];
  // The Swiss group their digits with an apostrophe, which then quotes nothing.
  for (const [token, quoted] of picture.matchAll(active.has("'") ? /[^]/gu : /'([^']*)'|[^]/gu)) {
    const standard = active.get(token);
    if (standard !== undefined) {
      if (part.suffix !== "") throw new Error(`The picture "${picture}" has text among its digits.`);
      part.digits += standard;
    } else if (token === symbols["pattern-separator"]) parts.push((part = newPart()));
    else {
      if (token === symbols.percent) part.multiplier = 100;
      if (token === symbols["per-mille"]) part.multiplier = 1000;
      part[part.digits === "" ? "prefix" : "suffix"] += quoted === undefined ? token : quoted || "'";
    }
  }
  return parts;
}

/** The digits before and after the point of a number that is rounded, half up, to so many places. */
function rounded(value: number, places: number): [whole: string, fraction: string] {
  const scaled = Math.floor(value * 10 ** places + 0.5);
  if (!Number.isSafeInteger(scaled)) {
    // The number has no more digits than are asked for, and scaling it would invent some.
    const exact = value.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: Math.min(places, 20) });
    const [whole = "", fraction = ""] = exact.split(".");
    return [whole.replace(/^0/, ""), fraction];
  }
  const digits = (scaled === 0 ? "" : String(scaled)).padStart(places, "0");
  return [digits.slice(0, digits.length - places), digits.slice(digits.length - places)];
}

function formatDigits(value: number, digits: RegExpExecArray, symbols: Symbols): string {
  const [, wholePicture = "", point, zeros = "", hashes = ""] = digits;
  const places = zeros.length + hashes.length;
  const leastWhole = wholePicture.replace(/[#,]/g, "").length;
  // With no digit before the point, ".##" counts as ".0#".
  const leastPlaces = zeros.length || (places > 0 && !/[#0]/.test(wholePicture) ? 1 : 0);
  const [allWhole, allPlaces] = rounded(value, places);
  const whole = allWhole.padStart(leastWhole + leastPlaces === 0 ? 1 : leastWhole, "0");
  const fraction = allPlaces.replace(/0+$/, "").padEnd(leastPlaces, "0");

  const zero = symbols["zero-digit"].codePointAt(0) ?? 0;
  const local = (text: string): string[] => Array.from(text, (digit) => String.fromCodePoint(zero + Number(digit)));
  const group = /,([#0]+)$/.exec(wholePicture)?.[1]?.length ?? Infinity;
  const grouped = local(whole).map((digit, index) =>
    index > 0 && (whole.length - index) % group === 0 ? symbols["grouping-separator"] + digit : digit,
  );
  const hasPoint = fraction !== "" || (point !== undefined && places === 0);
  return [...grouped, hasPoint ? symbols["decimal-separator"] : "", ...local(fraction)].join("");
}

function format(value: number, picture: string, symbols: Symbols): string {
  if (Number.isNaN(value)) return symbols.NaN;
  const minus = value < 0 ? symbols["minus-sign"] : "";
  if (!Number.isFinite(value)) return minus + symbols.infinity;
  const [positive, negative] = partsOf(picture, symbols);
  const digits = DIGITS.exec(positive.digits);
  if (!digits || picture === "") throw new Error(`The picture "${picture}" is not one that format-number() can read.`);
  // A negative picture gives only the text around the digits.
  const { prefix, suffix } =
    value < 0 && negative?.digits ? negative : { ...positive, prefix: minus + positive.prefix };
  const multiplier = Math.max(positive.multiplier, value < 0 ? (negative?.multiplier ?? 1) : 1);
  return prefix + formatDigits(Math.abs(value) * multiplier, digits, symbols) + suffix;
}

const localName = (name: string): string => name.replace(/.*:/, "");

/** Gives format-number() for a stylesheet with these decimal formats. Of two with one name, the first counts. */
export function numberFormatter(formats: DecimalFormat[]): (value: number, picture: string, name?: string) => string {
  const byName = new Map([["", STANDARD]]);
  for (const { name = "", ...own } of formats.toReversed()) byName.set(localName(name), { ...STANDARD, ...own });
  return (value, picture, name = "") => {
    const symbols = byName.get(localName(name));
    if (!symbols) throw new Error(`The map has no xsl:decimal-format named "${name}".`);
    return format(value, picture, symbols);
  };
}
