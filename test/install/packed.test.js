const { needNodeRed5 } = require("../support/node-red-5.js");
const { gitUrl, tarball, userFolderWith } = require("../support/packed.js");
const { describeMainJob } = require("./main-job.js");

for (const [source, spec] of Object.entries({ "the packed tarball": tarball, "a git URL": gitUrl })) {
  describeMainJob(`Installed from ${source}, in Node-RED 4`, async (test) => ({
    userDir: await userFolderWith(await spec(test)),
  }));

  describeMainJob(`Installed from ${source}, in Node-RED 5`, async (test) => {
    const options = await needNodeRed5(test);
    return { ...options, userDir: await userFolderWith(await spec(test), options.execPath) };
  });
}
