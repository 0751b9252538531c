import fs from "node:fs/promises";
import path from "node:path";
import { openInFolder, syncFolder } from "../disk.js";
import { coalesced } from "../queues.js";

const LINE_BREAK = Buffer.from("\n");

async function endsInLineBreak(handle: fs.FileHandle, size: number): Promise<boolean> {
  const { buffer } = await handle.read(Buffer.alloc(1), 0, 1, size - 1);
  return buffer.equals(LINE_BREAK);
}

/** Appends a message and a line break, durably. All ports of this process take turns at one file. */
export const appendLine = coalesced<{ bytes: Buffer; signal: AbortSignal }>(async (file, messages) => {
  const handle = await openInFolder(file, "a+");
  try {
    const { size } = await handle.stat();
    // What a crash or another program left unfinished must not run into the next message.
    const parts: Buffer[] = size === 0 || (await endsInLineBreak(handle, size)) ? [] : [LINE_BREAK];
    for (const { bytes, signal } of messages) {
      if (signal.aborted) continue;
      parts.push(bytes);
      if (bytes.at(-1) !== LINE_BREAK[0]) parts.push(LINE_BREAK);
    }
    const lines = Buffer.concat(parts);
    let written = 0;
    try {
      while (written < lines.length) written += (await handle.write(lines, written)).bytesWritten;
      await handle.datasync();
    } catch (error) {
      // Cut back only if nobody else has appended. Windows cannot do it through a handle that appends.
      if ((await handle.stat()).size === size + written) await fs.truncate(file, size);
      throw error;
    }
  } finally {
    await handle.close();
  }
  await syncFolder(path.dirname(file));
});
