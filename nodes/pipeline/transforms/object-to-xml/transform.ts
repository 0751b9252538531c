import { xmlTypeOf } from "../../formats/xml/reader.js";
import { xmlOf } from "../../formats/xml/write.js";
import type { OpenTransform } from "../transform.js";
import type { kind } from "./settings.js";

export const open: OpenTransform<typeof kind> = async ({ nil }) => ({
  async apply(msg) {
    const payload = await xmlOf(msg.payload, nil);
    // Reading it back also finds an undeclared prefix, or a character that XML forbids.
    return { payload, type: await xmlTypeOf({ payload }) };
  },
  close() {},
});
