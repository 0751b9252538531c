const { describeConformance } = require("../store/conformance.js");
const { describeOnPostgres } = require("./support.js");

describeOnPostgres("The PostgreSQL store", (on) => describeConformance(on.newStore));
