import { codeOf, faultOf, type Fault } from "../model/failure.js";
import type { DeliveryOutcome } from "../model/transport.js";

/**
 * Turns `work` into an outcome that never rejects and that comes as soon as `signal` aborts, even if the work is
 * stuck in a connection or on a dead share. `onAbort` gives the outcome at that moment. `failing` begins the
 * description of any other error, such as "Cannot write to /data".
 */
export function attempt(
  signal: AbortSignal,
  failing: string,
  work: () => Promise<DeliveryOutcome>,
  onAbort: () => DeliveryOutcome,
): Promise<DeliveryOutcome> {
  if (signal.aborted) return Promise.resolve(onAbort());
  return new Promise((resolve) => {
    const abort = () => resolve(onAbort());
    signal.addEventListener("abort", abort, { once: true });
    void work()
      .catch((error: unknown) => {
        const otherwise: Fault = { reason: "transport", description: `${failing} (${codeOf(error)}).` };
        return { fault: faultOf(error, otherwise) };
      })
      .then((outcome) => {
        signal.removeEventListener("abort", abort);
        resolve(outcome);
      });
  });
}
