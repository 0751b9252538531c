import path from "node:path";
import type { Settings } from "../../../../settings/fields.js";
import { readSource, type SchemaFiles } from "../../../source-file.js";
import type { framingSchema } from "../settings.js";

export interface FlatFileSchemas {
  header?: SchemaFiles;
  /** These may include ordinary XSDs that the others import. */
  bodies: SchemaFiles;
  trailer?: SchemaFiles;
}

/** Adds the files of the header and the trailer to those of the bodies. @throws SettingError */
export async function withFraming(
  bodies: SchemaFiles,
  settings: Settings<typeof framingSchema>,
  userDir: string,
): Promise<FlatFileSchemas> {
  const read = async (setting: keyof typeof framingSchema): Promise<SchemaFiles | undefined> => {
    if (!settings[setting]) return undefined;
    const source = await readSource(setting, path.resolve(userDir, settings[setting]));
    // What it imports may be listed with the bodies.
    return { sources: [source, ...bodies.sources], imports: new Map() };
  };
  return { header: await read("headerSchema"), bodies, trailer: await read("trailerSchema") };
}
