// SaxonJS runs XSLT 1.0 in a compatibility mode that differs from it in ways that real maps meet.

export const EXPRESSION_ATTRIBUTES = /^(select|test|match|use|count|from|value|group-[\w-]+)$/;

const MARKUP = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|<\?[^]*?\?>|<([^\s/>!]+)(?:"[^"]*"|'[^']*'|[^>"'])*>/g;
const ATTRIBUTE = /(\s([^\s=]+)\s*=\s*)(["'])([^]*?)\3/g;
const TEMPLATE = /\{\{|\{((?:"[^"]*"|'[^']*'|[^}"'])+)\}/g;

/** XSLT 1.0 takes the first of several nodes. Saxon would join neighbouring text nodes first, so it is told outright. */
const first = (code: string): string => (/text\s*\(|node\s*\(|\$/.test(code) ? `(${code})[1]` : code);

/** Wraps format-number()'s first argument in number(), since Saxon gives NaN where that argument is several nodes. */
function formatFirst(code: string): string {
  const open: boolean[] = [];
  return code.replace(/"[^"]*"|'[^']*'|&(quot|apos);.*?&\1;|(?<![\w:.-])format-number\s*\(|[(),]/g, (token) => {
    if (token === ")") open.pop();
    else if (token === "," && open.at(-1)) {
      open[open.length - 1] = false;
      return "),";
    } else if (token.endsWith("(")) {
      open.push(token !== "(");
      if (token !== "(") return `${token}number(`;
    }
    return token;
  });
}

/** Spells out what XSLT 1.0 means. It edits the text and not a tree, so that line numbers in errors stay true. */
export function asVersionOne(text: string, xslPrefix: string): string {
  const instruction = xslPrefix && `${xslPrefix}:`;
  return text.replace(MARKUP, (markup, element?: string) => {
    if (!element) return markup;
    const takesFirst = element === `${instruction}value-of` && !/\sseparator\s*=/.test(markup);
    return markup.replace(ATTRIBUTE, (attribute, start: string, name: string, quote: string, value: string) => {
      if (name.startsWith("xmlns")) return attribute;
      const edited =
        element.startsWith(instruction) && EXPRESSION_ATTRIBUTES.test(name)
          ? formatFirst(takesFirst ? first(value) : value)
          : value.replace(TEMPLATE, (all, code?: string) => (code ? `{${formatFirst(first(code))}}` : all));
      return start + quote + edited + quote;
    });
  });
}

const PLAIN = new Intl.NumberFormat("en-US", { useGrouping: false, maximumSignificantDigits: 15 });

/** A number as XPath 1.0 writes it: a million is never 1.0E6. Like libxslt, it keeps 15 digits of a fraction. */
export function versionOneNumber(value: number): string {
  return Number.isSafeInteger(value) || !Number.isFinite(value) ? String(value) : PLAIN.format(value);
}
