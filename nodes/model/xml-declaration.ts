// XML says itself how it is encoded, and its readers believe that.

const DECLARATION = /^(\uFEFF?\s*<\?xml\s+version\s*=\s*(["'])[\d.]+\2)(?:(\s+encoding\s*=\s*["'])([^"']*))?/;
const ROOT = /^\uFEFF?\s*(?:<[?!][^>]*>\s*)*<([^\s<>/!?]+)/;

/** Whether text that has no declaration is XML: it ends where its first element does. */
function isUndeclaredXml(text: string): boolean {
  const root = ROOT.exec(text.slice(0, 4096))?.[1];
  if (root === undefined || root.toLowerCase() === "html") return false;
  const end = text.trimEnd();
  return end.endsWith(`</${root}>`) || end.endsWith("/>");
}

/** The text with an XML declaration that agrees with `charset`, if it is XML and needs one. */
export function declaring(text: string, charset: string): string {
  const [whole, start, quote, attribute, declared] = DECLARATION.exec(text) ?? [];
  // XML that names no encoding is read as UTF-8, or as UTF-16 by its byte order mark.
  if (declared === undefined ? charset.startsWith("utf-") : declared.toLowerCase() === charset) return text;
  const name = charset.toUpperCase();
  if (whole === undefined) {
    return isUndeclaredXml(text) ? `<?xml version="1.0" encoding="${name}"?>${text.replace(/^\uFEFF/, "")}` : text;
  }
  return `${start}${attribute ? attribute + name : ` encoding=${quote}${name}${quote}`}${text.slice(whole.length)}`;
}
