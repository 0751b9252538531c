import { FaultError, messageOf } from "../../model/failure.js";
import type { BrokerSettings } from "../../settings/broker.js";
import type { Role } from "./endpoints/endpoint.js";

export const DEFAULT = "DEFAULT";

/** @throws FaultError if the payload is bad */
type Check = (payload: unknown) => Promise<void>;

export interface Validation {
  wellFormed: Check;
  openSchema(file: string): Promise<{ check: Check; close(): Promise<void> }>;
}

async function checkEmpty(payload: unknown): Promise<void> {
  const isEmpty =
    payload === undefined || payload === null || payload === "" || (Buffer.isBuffer(payload) && payload.length === 0);
  if (!isEmpty) throw new FaultError({ reason: "invalid", description: "It must be empty." });
}

/** A broker's contracts and message types. */
export class Contracts {
  private readonly messages = new Map<string, BrokerSettings["contracts"][number]["messages"]>([
    [DEFAULT, [{ type: DEFAULT, sentBy: "any" }]],
  ]);
  private readonly checks = new Map<string, Check>();
  private readonly schemas: ReturnType<Validation["openSchema"]>[] = [];

  constructor({ contracts, messageTypes }: BrokerSettings, validation: Validation, report: (problem: string) => void) {
    for (const { name, messages } of contracts) this.messages.set(name, messages);
    for (const type of messageTypes) {
      if (type.validation === "empty") this.checks.set(type.name, checkEmpty);
      else if (type.validation === "xml") this.checks.set(type.name, validation.wellFormed);
      else if (type.validation === "schema") {
        const opening = validation.openSchema(type.schema).catch((error: unknown) => {
          const problem = `the schema of message type "${type.name}" cannot be used (${messageOf(error)})`;
          report(`messageTypes: ${problem}. Messages of that type stay with their senders.`);
          return { check: () => Promise.reject(new Error(problem)), close: () => Promise.resolve() };
        });
        this.schemas.push(opening);
        this.checks.set(type.name, async (payload) => (await opening).check(payload));
      }
    }
  }

  has(contract: string): boolean {
    return this.messages.has(contract);
  }

  allows(contract: string, type: string, sender: Role): boolean {
    const allowed = this.messages.get(contract) ?? [];
    return allowed.some((each) => each.type === type && (each.sentBy === "any" || each.sentBy === sender));
  }

  /** Undefined if any payload will do. The check throws a FaultError for a bad one, and an Error if it cannot tell. */
  checkFor(type: string): Check | undefined {
    return this.checks.get(type);
  }

  async close(): Promise<void> {
    await Promise.all(this.schemas.map(async (opening) => (await opening).close()));
  }
}
