import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { messageOf } from "../../../model/failure.js";
import { SettingError } from "../../../settings/fields.js";
import type { XsltSpec } from "./task.js";
import type { Stylesheet } from "./modules.js";

const LONGEST_COMPILE_MS = 5 * 60_000;
const MAX_CACHED = 100;

/** Compiled maps by the hash of their files, so that a deploy compiles only those that changed. The least recently used is first. */
const cache = new Map<string, Promise<XsltSpec>>();
/** A compiler takes a core and some 200 MB, so a deploy of many maps runs two at a time. */
const compilerQueues: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()];

/** In XSLT 1.0 an unknown function compiles to an error that waits for a message to reach it. */
function checkFunctions(exported: string, modules: string[]): void {
  for (const [, name] of exported.matchAll(/"Unknown function Q\{[^}]*\}([\w-]+)#/g)) {
    const asked = new RegExp(`function-available\\(.([\\w.-]+:)?${name}\\W`);
    if (!modules.some((text) => asked.test(text))) throw new Error(`the function ${name}() is not available`);
  }
}

/** Compiles UTF-8 copies of the modules, laid out as the originals are, with Saxon's own command. */
async function compileIn(folder: string, { modules, lookups, ...traits }: Stylesheet): Promise<XsltSpec> {
  const copyOf = (url: string): string => path.join(folder, fileURLToPath(url).replace(/^(\w):/, "$1"));
  for (const [url, text] of modules) {
    await mkdir(path.dirname(copyOf(url)), { recursive: true });
    // Without the mark, Saxon would take the encoding of xsl:output for that of the file.
    await writeFile(copyOf(url), `\uFEFF${text}`);
  }
  const [main = ""] = modules.keys();
  const compiled = path.join(folder, "compiled.json");
  const args = [require.resolve("xslt3"), `-xsl:${copyOf(main)}`, `-export:${compiled}`, "-nogo"];
  await promisify(execFile)(process.execPath, args, { timeout: LONGEST_COMPILE_MS });
  const files = lookups.map(({ from, href, text }) => [new URL(href, pathToFileURL(copyOf(from))).href, text] as const);
  const exported = await readFile(compiled, "utf8");
  checkFunctions(exported, [...modules.values()]);
  return { compiled: exported, files: new Map(files), ...traits };
}

async function compileInTempFolder(stylesheet: Stylesheet): Promise<XsltSpec> {
  const folder = await realpath(await mkdtemp(path.join(tmpdir(), "esb-xslt-")));
  try {
    return await compileIn(folder, stylesheet);
  } catch (error) {
    const said = (error as { stderr?: string }).stderr || messageOf(error);
    const text = said.replaceAll(folder, "").replace("Failed to compile stylesheet", "").replace(/\s+/g, " ");
    throw new Error(text.trim().slice(0, 1000), { cause: error });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function queueCompile(stylesheet: Stylesheet): Promise<XsltSpec> {
  const compiling = Promise.resolve(compilerQueues.shift()).then(() => compileInTempFolder(stylesheet));
  compilerQueues.push(compiling.catch(() => undefined));
  return compiling;
}

export async function compileStylesheet(stylesheet: Stylesheet, setting: string): Promise<XsltSpec> {
  const key = createHash("sha256")
    .update(JSON.stringify([[...stylesheet.modules], stylesheet.lookups]))
    .digest("hex");
  const compiling = cache.get(key) ?? queueCompile(stylesheet);
  cache.delete(key);
  cache.set(key, compiling);
  const [oldest = ""] = cache.keys();
  if (cache.size > MAX_CACHED) cache.delete(oldest);
  try {
    return await compiling;
  } catch (error) {
    cache.delete(key);
    throw new SettingError(setting, `the map does not compile: ${messageOf(error)}`);
  }
}
