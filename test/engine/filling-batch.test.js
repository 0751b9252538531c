const assert = require("node:assert/strict");
const { actOn, terminate } = require("../../dist/engine/operator/operator.js");
const { describeStores } = require("../support/stores.js");
const { upTo } = require("../support/suite.js");
const { Rig } = require("./rig.js");

describeStores("A batch on its first attempt", (store) => {
  let rig;
  let bodiesRead;
  afterEach(() => rig.stop());

  async function start(settings) {
    const connect = store.newConnector();
    bodiesRead = 0;
    const counting = (neighbours) => {
      const driver = connect(neighbours);
      const followers = async (...args) => {
        const found = await driver.followers(...args);
        bodiesRead += found.length;
        return found;
      };
      return { ...driver, followers };
    };
    rig = new Rig(counting, {}, [{ kind: "send", name: "out", ...settings }]);
    await rig.start();
  }
  const send = (...payloads) => Promise.all(payloads.map((payload) => rig.send("out", { payload })));
  const inFlight = () => rig.open.map(({ msg }) => msg.payload);

  it("reads each waiting message once while it fills at an ordered port, and goes when it is full", async () => {
    await start({ ordered: true, batchSize: 110, batchWait: 3600, concurrency: 1 });
    await send(...upTo(100));
    await rig.advance(10_000);
    for (let payload = 100; payload < 109; payload++) await send(payload).then(() => rig.advance(1000));
    assert.deepEqual([inFlight(), bodiesRead], [[], 108]);
    await send(109);
    await rig.advance(200);
    assert.deepEqual(inFlight(), [upTo(110)]);
  });

  it("leaves out what an operator has terminated while it filled", async () => {
    await start({ ordered: true, batchSize: 4, batchWait: 3600 });
    await send(0, 1, 2);
    await rig.advance(1000);
    await actOn(rig.broker, [(await rig.messages())[1]], terminate("test"));
    await send(3, 4);
    await rig.advance(1000);
    assert.deepEqual(inFlight(), [[0, 2, 3, 4]]);
  });

  for (const ordered of [false, true]) {
    for (const event of ["crash", "stop"]) {
      it(`keeps its members and its id through a ${event}, at an ${ordered ? "ordered" : "unordered"} port`, async () => {
        await start({ ordered, batchSize: 5, batchWait: 1, concurrency: 1 });
        await send(0, 1);
        await rig.advance(1000);
        const { id } = rig.open[0].msg.esb;
        await send(2, 3);
        await rig[event]();
        await rig.start();
        await rig.advance(1000);
        assert.deepEqual([inFlight(), rig.open[0].msg.esb.id], [[[0, 1]], id]);
      });
    }
  }
});
