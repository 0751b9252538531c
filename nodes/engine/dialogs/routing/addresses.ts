import type { EndpointStore } from "../endpoints/endpoint-store.js";
import { handleOf } from "../endpoints/endpoint.js";
import { addressIn, isNetwork, type Route } from "./routes.js";

const PAGE = 1000;

/**
 * The addresses that a broker with these routes stays connected to, even with nothing to send, since replies may be
 * waiting there. A `TRANSPORT` route stands for the address in the name of each service that an open dialog was begun to.
 * @throws if the store is unavailable
 */
export async function addressesInUse(
  routes: Route[],
  endpoints: Pick<EndpointStore, "list">,
  now: number,
): Promise<Set<string>> {
  const live = routes.filter(({ expiresAt = Infinity }) => expiresAt > now);
  const named = live.flatMap(({ address, mirrorAddress }) => [address, mirrorAddress]);
  const addresses = new Set(named.filter((address) => address !== "" && isNetwork(address)));
  if (!named.includes("TRANSPORT")) return addresses;
  for (let after = ""; ;) {
    const page = await endpoints.list(after, PAGE);
    for (const { role, farService } of page) {
      const address = role === "initiator" && addressIn(farService);
      if (address) addresses.add(address);
    }
    const last = page[PAGE - 1];
    if (!last) return addresses;
    after = handleOf(last.id, last.role);
  }
}
