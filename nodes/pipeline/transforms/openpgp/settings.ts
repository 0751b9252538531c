import { flag } from "../../../settings/fields.js";
import { optionalOutputEncoding } from "../../../settings/output-encoding.js";
import { publicKeys } from "../../../settings/public-keys.js";
import { defineKind } from "../spec.js";

export const kind = defineKind({
  name: "openpgp",
  schema: { recipientKey: publicKeys, armor: flag(true), encoding: optionalOutputEncoding },
  credentials: { signingKey: { type: "password" }, passphrase: { type: "password" } },
  rules: {
    // The editor knows a node's credentials only while its dialog is open.
    recipientKey: [({ recipientKey, signingKey }) => recipientKey === "" && signingKey === "" && { key: "needsKey" }],
  },
});
