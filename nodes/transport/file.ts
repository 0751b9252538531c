import fs from "node:fs/promises";
import path from "node:path";
import { FaultError } from "../model/failure.js";
import type { Delivery, DeliveryOutcome, Transport } from "../model/transport.js";
import { SettingError } from "../settings/fields.js";
import type { SendPortSettings } from "../settings/send-port.js";
import { attempt } from "./attempt.js";
import { bytesOf } from "./body.js";
import { appendLine } from "./file/append.js";
import { ABANDONED_AFTER_MS, sweep, syncFolder } from "./file/disk.js";
import { fileNamer } from "./file/name.js";
import { holds, placeNew, viaTemporary } from "./file/place.js";
import { inTurn } from "./file/turns.js";

const MAX_REMEMBERED = 10_000;

/**
 * The folder is not touched before the first delivery, so a share that is away is a failed attempt and no more.
 * @throws SettingError
 */
export async function openFileTransport(
  settings: Pick<SendPortSettings, "folder" | "fileName" | "copyMode">,
  host: { userDir: string },
): Promise<Transport> {
  if (settings.folder.includes("{{"))
    throw new SettingError("folder", "cannot have {{name}}: a message never chooses the folder");
  const folder = path.resolve(host.userDir, settings.folder);
  const nameOf = fileNamer(settings.fileName);
  const namedById = /%MessageID%/i.test(settings.fileName);
  /** Messages known to have written nothing so far: a file with their name and content is another message's. */
  const unwritten = new Set<string>();
  let nextSweep = 0;

  async function create({ id, repeated }: Delivery, file: string, bytes: Buffer, signal: AbortSignal): Promise<void> {
    const mayHaveWritten = repeated && !unwritten.has(id);
    if (!mayHaveWritten && unwritten.size < MAX_REMEMBERED) unwritten.add(id);
    const placed = await viaTemporary(folder, bytes, (temporary) => {
      signal.throwIfAborted();
      return placeNew(temporary, file, id);
    });
    const isSame = !placed && (await holds(file, bytes));
    if (placed || isSame) unwritten.delete(id);
    if (placed || (isSame && (mayHaveWritten || namedById))) return;
    throw new FaultError({
      reason: "transport",
      description: `A file of this message's name is already in ${folder}. Remove it, or put %MessageID% in the file name.`,
      detail: path.basename(file),
      // A retry after a restart would take the twin for its own write.
      final: isSame,
    });
  }

  function overwrite(file: string, bytes: Buffer, signal: AbortSignal): Promise<void> {
    return viaTemporary(folder, bytes, (temporary) => {
      signal.throwIfAborted();
      return fs.rename(temporary, file);
    });
  }

  async function write(delivery: Delivery, signal: AbortSignal): Promise<DeliveryOutcome> {
    const file = path.join(folder, nameOf(delivery));
    const bytes = bytesOf(delivery.payload);
    if (settings.copyMode === "append") {
      await appendLine(file, { bytes, signal });
      return {};
    }
    if (Date.now() >= nextSweep) {
      nextSweep = Date.now() + ABANDONED_AFTER_MS;
      void sweep(folder);
    }
    await inTurn(file.toLowerCase(), () =>
      settings.copyMode === "create" ? create(delivery, file, bytes, signal) : overwrite(file, bytes, signal),
    );
    await syncFolder(folder);
    return {};
  }

  const late = (): DeliveryOutcome => ({
    fault: { reason: "timeout", description: `Writing to ${folder} took too long.` },
  });
  return {
    location: path.join(folder, settings.fileName),
    send: (delivery, signal) => attempt(signal, `Cannot write to ${folder}`, () => write(delivery, signal), late),
    close: () => Promise.resolve(),
  };
}
