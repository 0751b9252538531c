import { Alarm } from "../../model/clock.js";
import type { Failure, Reason } from "../../model/failure.js";
import type { Broker } from "../broker/broker.js";
import type { NewMessage } from "../message/new-message.js";
import type { Port } from "../port/port.js";

export interface Notice {
  topic: "suspended" | "down" | "up" | "disk" | "dropped";
  payload: { port?: string; reason?: Reason; description: string; count: number; ids: string[] };
}

const FIRST_GAP_MS = 250;
const LONGEST_GAP_MS = 300_000;
const MOST_IDS = 20;

/** Like events that are reported together. While they go on, the reports come further and further apart. */
class Gathering {
  private count = 0;
  private ids: string[] = [];
  private description = "";
  private gap = FIRST_GAP_MS;
  private lastReport = -Infinity;
  readonly alarm: Alarm;

  constructor(
    private readonly broker: Broker,
    private readonly report: (description: string, count: number, ids: string[]) => void,
  ) {
    this.alarm = new Alarm(broker.host.clock, () => this.flush());
  }

  add(id: string | undefined, description: string): void {
    if (id !== undefined && this.ids.length < MOST_IDS) this.ids.push(id);
    if (this.count++ > 0) return;
    this.description = description;
    const now = this.broker.host.clock.now();
    if (now - this.lastReport > Math.max(this.gap * 2, 60_000)) this.gap = FIRST_GAP_MS;
    this.alarm.at(Math.max(now + FIRST_GAP_MS, this.lastReport + this.gap));
  }

  flush(): void {
    if (this.count === 0) return;
    this.lastReport = this.broker.host.clock.now();
    this.gap = Math.min(this.gap * 3, LONGEST_GAP_MS);
    this.report(this.description, this.count, this.ids);
    this.count = 0;
    this.ids = [];
  }
}

/** Tells the log and the dead-letter nodes what is going wrong, without ever flooding either. */
export class Notices {
  private readonly gatherings = new Map<string, Gathering>();
  /** Raised during a deploy, when there are no wires to send them on. */
  private held: Notice[] = [];

  constructor(private readonly broker: Broker) {}

  /** A message has failed for good. Only a suspension is a notice: an error message speaks for itself. */
  failed(port: Port, { id, meta }: NewMessage, { reason, description }: Failure, suspended: boolean): void {
    const noticed = suspended && !meta.fromNotice;
    this.gather(`${port.label} ${reason} ${suspended} ${noticed}`, id, description, (description, count, ids) => {
      const what = count === 1 ? `Message ${ids[0]}` : `${count} messages, the first ${ids[0]},`;
      port.host.warn(`${what} ${suspended ? "suspended" : "sent to dead-letter nodes"} as ${reason}: ${description}`);
      if (noticed) this.raise({ topic: "suspended", payload: { port: port.name, reason, description, count, ids } });
    });
  }

  /** Has `report` called soon, once for all events with this key until then, with the first one's description. */
  gather(key: string, id: string | undefined, description: string, report: Gathering["report"]): void {
    let gathering = this.gatherings.get(key);
    if (!gathering) this.gatherings.set(key, (gathering = new Gathering(this.broker, report)));
    gathering.add(id, description);
  }

  raise(notice: Notice): void {
    if (this.broker.running) this.broker.deadLetters.notify(notice);
    else this.held.push(notice);
  }

  /** The flows are running again. */
  resume(): void {
    for (const notice of this.held.splice(0)) this.raise(notice);
  }

  /** Reports what has been gathered, before the nodes that it would go through stop. */
  flush(): void {
    for (const gathering of this.gatherings.values()) {
      gathering.alarm.clear();
      gathering.flush();
    }
    this.gatherings.clear();
  }
}
