import { SettingError } from "../../settings/fields.js";

// Dot files include the file transport's temporary ones. Node.js cannot see Windows' hidden attribute, so the files
// that Windows and Office hide are known by name.
const HIDDEN = /^(\.|~\$|thumbs\.db$|desktop\.ini$)/i;

function expressionOf(mask: string): string {
  // As on Windows, this takes names without a dot too.
  if (mask === "*.*") return ".*";
  return mask
    .replace(/[.+^${}()|[\]]/g, "\\$&")
    .replaceAll("?", ".")
    .replace(/\*+/g, ".*");
}

/** Tells which names a folder source takes. @throws SettingError */
export function nameFilter(pattern: string): (name: string) => boolean {
  if (/[/\\]/.test(pattern)) throw new SettingError("pattern", "must be a mask such as *.xml, without a folder");
  // macOS spells accented letters in two parts.
  const masks = pattern.normalize().split(";");
  const wanted = new RegExp(`^(${masks.map((mask) => expressionOf(mask.trim())).join("|")})$`, "isu");
  return (name) => !HIDDEN.test(name) && wanted.test(name.normalize());
}
