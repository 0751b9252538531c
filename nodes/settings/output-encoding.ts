import { outputEncodingNamed } from "../model/output-encodings.js";
import { checked, text } from "./fields.js";

/** The `encoding` setting of every node and kind of transform that writes text. */
export const outputEncoding = checked(
  text("utf-8"),
  (value) => !outputEncodingNamed(value) && { key: "notOutputEncoding", values: { value } },
);
