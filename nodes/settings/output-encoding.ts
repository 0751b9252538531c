import { outputEncodingNamed } from "../model/output-encodings.js";
import { checked, text } from "./fields.js";
import type { Problem } from "./problems.js";

const problemWith = (value: string): Problem | false =>
  !outputEncodingNamed(value) && { key: "notOutputEncoding", values: { value } };

/** The `encoding` setting of a port that writes text. */
export const outputEncoding = checked(text("utf-8"), problemWith);

/** That of a transform. Blank is UTF-8, unless the node's schema names a code page. */
export const optionalOutputEncoding = checked(text(), (value) => value !== "" && problemWith(value));
