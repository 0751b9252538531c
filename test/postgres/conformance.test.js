const { addressOf } = require("../../dist/store/postgres/address.js");
const { postgresDriver } = require("../../dist/store/postgres/driver.js");
const { describeConformance } = require("../store/conformance.js");
const { startPostgres } = require("../support/postgres.js");

describe("The PostgreSQL store", () => {
  let postgres;
  before(async function () {
    postgres = await startPostgres(this);
  });
  after(() => postgres?.stop());

  describeConformance(() => {
    const address = addressOf(postgres.newStoreUrl());
    return { open: () => postgresDriver(address, { changed() {}, signal() {} }) };
  });
});
