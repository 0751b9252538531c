import { Alarm } from "../../model/clock.js";
import type { Demand } from "../../store/driver.js";
import { OpeningHours } from "./opening-hours.js";
import { Rate } from "./rate.js";
import type { SendPort } from "./send-port.js";

const LEAST_PROBE_GAP_MS = 100;
const LONGEST_PROBE_GAP_MS = 60_000;

/** Holds a send port's messages back: outside its window, above its rate, and while its breaker is open. */
export class Gate {
  /** The rate was used up when it was last asked. */
  throttled = false;

  private readonly hours?: OpeningHours;
  private readonly rate?: Rate;
  private readonly alarm: Alarm;
  private nextProbe = 0;

  constructor(private readonly port: SendPort) {
    const { window, rate } = port.settings;
    if (window?.from) this.hours = new OpeningHours(window);
    if (rate) this.rate = new Rate(rate);
    this.alarm = new Alarm(port.broker.clock, () => port.wake());
  }

  get outsideWindow(): boolean {
    return this.hours?.closedUntil(this.port.broker.clock.now()) !== undefined;
  }

  /** Cuts a demand down to what may go now, and has the port woken when more may. */
  narrow(demand: Demand, inFlight: number): Demand {
    const now = this.port.broker.clock.now();
    const holdUntil = (time: number): Demand => {
      this.alarm.at(time);
      return { ...demand, limit: 0 };
    };
    this.throttled = false;
    const closedUntil = this.hours?.closedUntil(now);
    if (closedUntil !== undefined) return holdUntil(closedUntil);
    if (this.port.health.breakerOpen) {
      if (now < this.nextProbe) return holdUntil(this.nextProbe);
      demand.limit = inFlight === 0 ? 1 : 0;
      demand.freshFirst = true;
    }
    if (this.rate) {
      const allowance = this.rate.allowance(now);
      this.throttled = allowance < 1;
      if (this.throttled) return holdUntil(this.rate.nextAt(now));
      demand.limit = Math.min(demand.limit, allowance);
    }
    return demand;
  }

  spend(messages: number): void {
    this.rate?.spend(messages);
  }

  /** After a failure, an open breaker waits for the first interval of the port's retry rule. Gives when that ends. */
  probeLater(): number {
    const { broker, settings } = this.port;
    const interval = (broker.retryRule(settings.retryRule)?.interval ?? 0) * 1000;
    this.nextProbe =
      broker.clock.now() + Math.ceil(Math.min(Math.max(interval, LEAST_PROBE_GAP_MS), LONGEST_PROBE_GAP_MS));
    return this.nextProbe;
  }

  probeNow(): void {
    this.nextProbe = 0;
  }

  close(): void {
    this.alarm.close();
  }
}
