import path from "node:path";
import { charsetOf } from "../../../model/labels.js";
import { withFraming } from "../../formats/flatfile/schema/files.js";
import { readSource } from "../../source-file.js";
import { bufferOf, rawOf } from "../../text.js";
import { TaskRunner } from "../../threads/runner.js";
import type { OpenTransform } from "../transform.js";
import type { kind } from "./settings.js";
import type { WritingInput, WritingSpec, Written } from "./task.js";

export const open: OpenTransform<typeof kind> = async (settings, { userDir }) => {
  const source = await readSource("file", path.resolve(userDir, settings.file));
  const schemas = await withFraming({ sources: [source], imports: new Map() }, settings, userDir);
  const spec: WritingSpec = { schemas, encoding: settings.encoding };
  const runner = new TaskRunner<WritingInput, Written>(require.resolve("./task.js"), spec, "transform");
  await runner.openInline();
  return {
    async apply(msg) {
      const raw = rawOf(msg, "XML");
      const { payload, charset } = await runner.one({ raw, charset: charsetOf(msg) }, raw.length);
      // Bytes that come from another thread are no longer a Buffer.
      return typeof payload === "string" ? { payload } : { payload: bufferOf(payload), charset };
    },
    close: () => runner.close(),
  };
};
