const { describeAgainstModel } = require("../store/against-model.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("The PostgreSQL store", (on) => describeAgainstModel(on.newStore));
