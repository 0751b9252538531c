import { readFile } from "node:fs/promises";
import { messageOf } from "../model/failure.js";
import { SettingError } from "../settings/fields.js";

/** A schema or a map, with the setting that named it. */
export interface SourceFile {
  setting: string;
  /** What it refers to is found from here. */
  path: string;
  bytes: Uint8Array;
}

export async function readSource(setting: string, path: string): Promise<SourceFile> {
  try {
    return { setting, path, bytes: await readFile(path) };
  } catch (error) {
    throw new SettingError(setting, `cannot read ${path}: ${messageOf(error)}`);
  }
}

/** Runs `open`, and blames the setting for whatever goes wrong. */
export function withSettingError<T>(setting: string, what: string, open: () => T): T {
  try {
    return open();
  } catch (error) {
    if (error instanceof SettingError) throw error;
    throw new SettingError(setting, `${what}: ${messageOf(error).trim()}`);
  }
}
