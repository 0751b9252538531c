import { checked, text } from "./fields.js";

/** Armoured OpenPGP public keys. A setting is saved in the flow file and exported with it, so it must hold no private key. */
export const publicKeys = checked(text(), (keys) => keys.includes("PRIVATE KEY") && { key: "privateKey" });
