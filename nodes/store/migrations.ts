import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Migration {
  version: number;
  sql: string;
}

/** The numbered files of `folder` that a store at version `current` still lacks. A newer store is refused. */
export function pendingMigrations(folder: string, current: number): Migration[] {
  const files = readdirSync(folder).sort();
  if (current > files.length) {
    throw new Error(
      `it was written by a newer release (format ${current}; this release reads up to ${files.length}). ` +
        "Upgrade the package; the store has not been changed",
    );
  }
  return files.slice(current).map((file) => ({
    version: Number.parseInt(file, 10),
    sql: readFileSync(join(folder, file), "utf8"),
  }));
}
