import { bufferOf, type Raw } from "../text.js";
import type { Task } from "../threads/task.js";
import { openUnwrapper, type UnwrapSpec } from "./unwrap.js";

/** Gives a message's content, whatever its signatures are worth, or nothing if the payload is no OpenPGP message. */
export async function open(spec: UnwrapSpec): Promise<Task<Raw, Uint8Array | undefined>> {
  const unwrap = await openUnwrapper(spec);
  return {
    async *run(raw) {
      yield (await unwrap(bufferOf(raw))).content;
    },
  };
}
