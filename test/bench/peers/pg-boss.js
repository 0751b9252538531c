// The same two hops on pg-boss, driven as fast as it allows: whole batches, fetched without its polling pause.
const { randomBytes } = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");
const { peer } = require("./index.js");

const WIDTH = 256;

async function startPgBoss(url) {
  const boss = new (peer("pg-boss"))(url);
  await boss.on("error", console.error).start();
  for (const queue of ["in", "out"]) await boss.createQueue(queue);
  const data = { topic: "orders", payload: randomBytes(512).toString("hex") };

  async function work(queue, messages, handOn) {
    for (let left = messages; left > 0;) {
      const jobs = await boss.fetch(queue, { batchSize: WIDTH });
      left -= jobs.length;
      if (jobs.length === 0) await sleep(2);
      else {
        await handOn?.(jobs);
        await boss.complete(
          queue,
          jobs.map(({ id }) => id),
        );
      }
    }
  }

  /** Messages a second, from the first send to the last completion. */
  async function produce(messages) {
    const began = performance.now();
    let unsent = messages;
    const producer = async () => {
      while (unsent-- > 0) await boss.send("in", data);
    };
    const route = (jobs) => boss.insert(jobs.map((job) => ({ name: "out", data: job.data })));
    await Promise.all([...Array.from({ length: WIDTH }, producer), work("in", messages, route), work("out", messages)]);
    return messages / ((performance.now() - began) / 1000);
  }

  return { version: require("pg-boss/package.json").version, produce, stop: () => boss.stop({ graceful: false }) };
}

module.exports = { startPgBoss };
