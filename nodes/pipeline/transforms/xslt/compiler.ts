// Runs Saxon's own command, in another process, since a large map takes it a minute.
import { execFile, type ChildProcess } from "node:child_process";
import { rmSync } from "node:fs";
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../../model/failure.js";

export interface CompiledMap {
  /** The JSON that Saxon exports. */
  exported: string;
  /** Where the copies of the modules were. It is long gone, but the export has it in every base URI, under a checksum. */
  folder: string;
}

const LONGEST_COMPILE_MINUTES = 30;
/** A compiler takes a core and some 200 MB. */
const MOST_AT_ONCE = 2;

let running = 0;
const waiting: (() => void)[] = [];

/** Where the file at `url` stands among the copies in `folder`, which are laid out as the originals are. */
export const copyOf = (folder: string, url: string): string =>
  path.join(folder, fileURLToPath(url).replace(/^(\w):/, "$1"));

/** In XSLT 1.0 an unknown function compiles to an error that waits for a message to reach it. */
function checkFunctions(exported: string, modules: string[]): void {
  for (const [, name] of exported.matchAll(/"Unknown function Q\{[^}]*\}([\w-]+)#/g)) {
    const asked = new RegExp(`function-available\\(.([\\w.-]+:)?${name}\\W`);
    if (!modules.some((text) => asked.test(text))) throw new Error(`the function ${name}() is not available`);
  }
}

/** `onStart` is given each process that is started. */
function runSaxon(args: string[], onStart: (child: ChildProcess) => void): Promise<void> {
  const command = [require.resolve("xslt3"), ...args, "-nogo"];
  return new Promise((resolve, reject) => {
    const child = execFile(
      process.execPath,
      command,
      { timeout: LONGEST_COMPILE_MINUTES * 60_000 },
      (error, _, said) => {
        if (!error) resolve();
        else if (error.killed) reject(new Error(`it took more than ${LONGEST_COMPILE_MINUTES} minutes`));
        // Ctrl-C and systemd signal all of Node-RED's processes at once. That must not fail the messages that wait for the map.
        else if (error.signal === "SIGINT" || error.signal === "SIGTERM") resolve(runSaxon(args, onStart));
        else reject(said ? new Error(said) : error);
      },
    );
    onStart(child);
  });
}

async function compileInTempFolder(modules: Map<string, string>): Promise<CompiledMap> {
  const folder = await realpath(await mkdtemp(path.join(tmpdir(), "esb-xslt-")));
  let child: ChildProcess | undefined;
  const leaveNothing = (): void => {
    child?.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  };
  process.once("exit", leaveNothing);
  try {
    for (const [url, text] of modules) {
      await mkdir(path.dirname(copyOf(folder, url)), { recursive: true });
      // Without the mark, Saxon would take the encoding of xsl:output for that of the file.
      await writeFile(copyOf(folder, url), `\uFEFF${text}`);
    }
    const [main = ""] = modules.keys();
    const output = path.join(folder, "compiled.json");
    await runSaxon([`-xsl:${copyOf(folder, main)}`, `-export:${output}`], (started) => (child = started));
    const exported = await readFile(output, "utf8");
    checkFunctions(exported, [...modules.values()]);
    return { exported, folder };
  } catch (error) {
    const said = messageOf(error).replaceAll(folder, "").replace("Failed to compile stylesheet", "");
    throw new Error(said.replace(/\s+/g, " ").trim().slice(0, 1000), { cause: error });
  } finally {
    process.off("exit", leaveNothing);
    await rm(folder, { recursive: true, force: true });
  }
}

/** `modules` are a stylesheet's texts by file URL, the main one first. @throws Error with the compiler's words */
export async function runCompiler(modules: Map<string, string>): Promise<CompiledMap> {
  if (running < MOST_AT_ONCE) running++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await compileInTempFolder(modules);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}
