import { faultOrRethrow } from "../../faults.js";
import { looksLikeXml, type Raw } from "../../text.js";
import { xmlText } from "./parse.js";

export interface Namespace {
  prefix: string;
  uri: string;
}

const DECLARATION =
  /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|\sxmlns(?::([^\s=<>]{1,100}))?\s*=\s*(?:"([^"<]+)"|'([^'<]+)')/g;
const MAX_NAMESPACES = 200;

function textOf(sample: Raw): string {
  try {
    return looksLikeXml(sample) ? xmlText(sample) : "";
  } catch (error) {
    faultOrRethrow(error);
    return "";
  }
}

/**
 * A prefix for each namespace that a sample declares: its own where that is free, or else a made-up one.
 * It reads the text, not a tree, so that half a document will do.
 */
export function namespacesIn(sample: Raw): Namespace[] {
  const prefixes = new Map<string, string | undefined>();
  const taken = new Set<string>();
  for (const [, prefix, double, single] of textOf(sample).matchAll(DECLARATION)) {
    const uri = (double ?? single)?.replaceAll("&amp;", "&");
    if (!uri || prefixes.get(uri) || prefixes.size >= MAX_NAMESPACES) continue;
    prefixes.set(uri, prefix && !taken.has(prefix) ? prefix : undefined);
    if (prefix) taken.add(prefix);
  }
  let made = 0;
  const madeUp = (): string => {
    const prefix = made++ === 0 ? "ns" : `ns${made}`;
    return taken.has(prefix) ? madeUp() : prefix;
  };
  return [...prefixes].map(([uri, prefix]) => ({ prefix: prefix ?? madeUp(), uri }));
}
