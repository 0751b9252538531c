import { checked, text, type Field } from "./fields.js";

/** A zone such as Europe/Berlin. With no `initial`, blank stands for the server's. */
export const timeZone = (initial = ""): Field<string> =>
  checked(text(initial), (zone) => {
    try {
      // The first use of Intl takes tens of milliseconds, which a port that keeps the default is spared.
      if (zone !== initial) new Intl.DateTimeFormat("en", { timeZone: zone }).format();
      return undefined;
    } catch {
      return { key: "notTimeZone", values: { value: zone } };
    }
  });
