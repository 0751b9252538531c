// The dates that a store's clock gives to its times, through steps and restarts.
const assert = require("node:assert/strict");
const fc = require("fast-check");
const { StoreClock } = require("../../dist/store/store-clock.js");
const { ManualClock } = require("../support/clock.js");

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;

/** A machine whose true time is that of `base.now()`, and a store that holds only the clock's record. */
class Machine {
  base = new ManualClock();
  events = [];

  async start() {
    this.clock = new StoreClock(this.base, () => {});
    await this.clock.set({ record: async () => this.saved, counts: async () => [] });
    return this;
  }

  /** `offset` is how wrong the wall clock is at the start. */
  restart(downtime, offset = this.base.offset) {
    this.base.time += downtime;
    this.base.offset = offset;
    return this.start();
  }

  /** Lets time pass, with an event in its last millisecond. */
  run(milliseconds) {
    this.base.time += milliseconds;
    this.events.push({ time: this.clock.now() - 1, truth: this.base.now() - 1 });
    this.save();
  }

  set(offset) {
    this.base.offset = offset;
    this.clock.check();
    this.save();
  }

  save() {
    this.saved = this.clock.save(true)?.value ?? this.saved;
  }

  ageOf(event) {
    return this.clock.ageOf(this.events[event].time + 1);
  }

  /** By how many minutes the date of each event is wrong. */
  get errors() {
    return this.events.map(({ time, truth }) => Math.round((this.clock.dateOf(time) - truth) / MINUTE) || 0);
  }
}

describe("The dates of a store's times", () => {
  let machine;
  beforeEach(async () => {
    machine = await new Machine().start();
    machine.run(30 * DAY);
  });

  for (const [name, offset] of Object.entries({ ahead: YEAR, behind: -YEAR })) {
    it(`are right once a clock that was set a year ${name} is corrected`, () => {
      machine.set(offset);
      machine.run(2 * DAY);
      machine.set(0);
      machine.run(HOUR);
      assert.deepEqual(machine.errors, [0, 0, 0]);
    });
  }

  for (const [name, offset] of Object.entries({ "in 1970": -60 * YEAR, "where it stopped": -10 * DAY })) {
    it(`are right once a clock that started ${name} is corrected, and nothing has aged`, async () => {
      await machine.restart(10 * DAY, offset);
      machine.run(MINUTE);
      machine.set(0);
      await machine.restart(MINUTE);
      machine.run(MINUTE);
      assert.deepEqual(machine.errors, [0, 0, 0]);
      assert.equal(machine.ageOf(1), 2 * MINUTE);
    });
  }

  it("are right once a clock that started a year ahead is corrected", async () => {
    await machine.restart(HOUR, YEAR);
    machine.run(DAY);
    machine.set(0);
    assert.deepEqual(machine.errors, [0, 0]);
    assert.equal(machine.ageOf(0), DAY + HOUR);
  });

  it("are right when a wrong clock is corrected during a stop", async () => {
    machine.set(YEAR);
    machine.run(HOUR);
    await machine.restart(DAY, 0);
    machine.run(HOUR);
    assert.deepEqual(machine.errors, [0, 0, 0]);
  });

  it("do not take a correction during a stop for sixty years of downtime", async () => {
    await machine.restart(HOUR, -60 * YEAR);
    machine.run(MINUTE);
    await machine.restart(HOUR, 0);
    assert.equal(machine.ageOf(0), 2 * HOUR + MINUTE);
  });

  it("stay as they were when the machine wakes from sleep", () => {
    machine.set(8 * HOUR);
    machine.run(MINUTE);
    assert.deepEqual(machine.errors, [0, 8 * 60]);
  });

  it("keep their order, are never in the future, and are found by a search, whatever the clock does", async () => {
    const span = fc.constantFrom(0, 1500, 30_000, 5 * MINUTE, 2 * HOUR, 10 * DAY, YEAR);
    const offset = fc.tuple(span, fc.constantFrom(1, -1)).map(([size, sign]) => size * sign);
    const changes = fc.array(fc.record({ restarts: fc.boolean(), span, offset }), { maxLength: 60, size: "max" });
    await fc.assert(
      fc.asyncProperty(changes, async (list) => {
        machine = await new Machine().start();
        machine.run(MINUTE);
        for (const { restarts, span, offset } of list) {
          if (restarts) await machine.restart(span, offset);
          else machine.set(offset);
          machine.run(span + 1);
        }
        const { clock, events, base } = machine;
        assert.ok(Math.abs(clock.dateOf(clock.now()) - base.wall()) <= 1000);
        events.forEach(({ time }, at) => {
          const next = events[at + 1]?.time ?? clock.now();
          const date = clock.dateOf(time);
          assert.ok(time <= next && date <= clock.dateOf(next));
          assert.ok(clock.timeOf(date) <= time && time < clock.timeOf(date + 1));
        });
      }),
      { seed: Number(process.env.SEED ?? 4711) },
    );
  });
});
