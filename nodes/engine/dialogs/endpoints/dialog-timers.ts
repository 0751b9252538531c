import type { TimerOwner } from "../../timers/timers.js";
import { lifetimeIdOf } from "./effects.js";
import type { EndpointStore } from "./endpoint-store.js";
import { EXPIRED } from "./endpoint.js";

/** Fires the two timers that an endpoint can have: the one that its flow sets, and the end of the dialog's lifetime. */
export const dialogTimers = (endpoints: Pick<EndpointStore, "read" | "stage">): TimerOwner => ({
  owns: ({ dialog }) => dialog !== undefined,
  async fire(id, { dialog }) {
    return endpoints.stage(await endpoints.read(dialog?.handle ?? ""), (draft) => {
      const isLifetime = draft.endpoint && lifetimeIdOf(draft.endpoint) === id;
      draft.apply(isLifetime ? { is: "give-up", error: EXPIRED } : { is: "timer", id });
    });
  },
});
