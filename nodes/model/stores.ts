// What the runtime tells every open editor about its stores.

/** Its data is a list of every `StoredPort`. */
export const PORT_NAMES_TOPIC = "esb/port-names";

/** A port that has a queue in some store. Its node may have been deleted. */
export interface StoredPort {
  name: string;
  nodeId: string;
}

/** Followed by a broker's id. Its data is a `FormerStore`, or null once the broker has no such store. */
export const FORMER_STORE_TOPIC = "esb/former-store/";

/** A store that keeps its broker from moving to another. */
export interface FormerStore {
  label: string;
  /** How many messages. Absent if the store cannot be read. */
  unfinished?: number;
  /** The value of `leaveStore` that confirms leaving them. */
  code: string;
}
