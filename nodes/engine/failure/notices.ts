import { Alarm, type Clock } from "../../model/clock.js";
import type { Failure, Reason } from "../../model/failure.js";
import type { NewMessage } from "../message/new-message.js";

/** What a dead-letter node sends on its second output, to tell of trouble that no error message does. */
export interface Notice {
  topic: "suspended" | "down" | "up" | "disk" | "dropped";
  payload: { port?: string; reason?: Reason; description: string; count: number; ids: string[] };
}

/** The port that a notice is about. */
export interface NoticeSource {
  readonly name: string;
  readonly label: string;
  readonly host: { warn(text: string): void };
}

/** The broker whose dead-letter nodes send the notices on. */
interface NoticeBroker {
  readonly host: { readonly clock: Clock };
  readonly running: boolean;
  readonly deadLetters: { notify(notice: Notice): void };
}

const FIRST_GAP_MS = 250;
const LONGEST_GAP_MS = 300_000;
const MOST_IDS = 20;

/** Similar events that are reported together. While they go on, the reports come further and further apart. */
class Digest {
  private count = 0;
  private ids: string[] = [];
  private description = "";
  private gap = FIRST_GAP_MS;
  private lastReport = -Infinity;
  readonly alarm: Alarm;

  constructor(
    private readonly clock: Clock,
    private readonly report: (description: string, count: number, ids: string[]) => void,
  ) {
    this.alarm = new Alarm(clock, () => this.flush());
  }

  add(id: string | undefined, description: string): void {
    if (id !== undefined && this.ids.length < MOST_IDS) this.ids.push(id);
    if (this.count++ > 0) return;
    this.description = description;
    const now = this.clock.now();
    if (now - this.lastReport > Math.max(this.gap * 2, 60_000)) this.gap = FIRST_GAP_MS;
    this.alarm.at(Math.max(now + FIRST_GAP_MS, this.lastReport + this.gap));
  }

  flush(): void {
    if (this.count === 0) return;
    this.lastReport = this.clock.now();
    this.gap = Math.min(this.gap * 3, LONGEST_GAP_MS);
    this.report(this.description, this.count, this.ids);
    this.count = 0;
    this.ids = [];
  }
}

/** Tells the log and the dead-letter nodes what is going wrong, without ever flooding either. */
export class Notices {
  private readonly digests = new Map<string, Digest>();
  /** Notices that were raised during a deploy, when there are no wires to send them on. */
  private held: Notice[] = [];

  constructor(private readonly broker: NoticeBroker) {}

  /** A message has failed for good. Only a suspension is a notice: an error message speaks for itself. */
  failed(port: NoticeSource, { id, meta }: NewMessage, { reason, description }: Failure, suspended: boolean): void {
    const noticed = suspended && !meta.fromNotice;
    this.gather(`${port.label} ${reason} ${suspended} ${noticed}`, id, description, (description, count, ids) => {
      const what = count === 1 ? `Message ${ids[0]}` : `${count} messages, the first ${ids[0]},`;
      port.host.warn(`${what} ${suspended ? "suspended" : "sent to dead-letter nodes"} as ${reason}: ${description}`);
      if (noticed) this.raise({ topic: "suspended", payload: { port: port.name, reason, description, count, ids } });
    });
  }

  /** Has `report` called soon, once for all events with this key until then, with the first one's description. */
  gather(key: string, id: string | undefined, description: string, report: Digest["report"]): void {
    let digest = this.digests.get(key);
    if (!digest) this.digests.set(key, (digest = new Digest(this.broker.host.clock, report)));
    digest.add(id, description);
  }

  raise(notice: Notice): void {
    if (this.broker.running) this.broker.deadLetters.notify(notice);
    else this.held.push(notice);
  }

  /** Sends the notices that were held, now that the flows are running again. */
  resume(): void {
    for (const notice of this.held.splice(0)) this.raise(notice);
  }

  /** Reports what has been gathered, before the nodes that it would go through stop. */
  flush(): void {
    for (const digest of this.digests.values()) {
      digest.alarm.clear();
      digest.flush();
    }
    this.digests.clear();
  }
}
