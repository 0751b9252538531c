const fs = require("node:fs");
const path = require("node:path");

function skipOrFail(test, why) {
  if (process.env.CI === "true") throw new Error(why);
  console.log(`      skipped: ${why}`);
  test.skip();
}

/** The path of a program. Without it, the mocha test or hook `test` is skipped, or fails under CI. */
function needProgram(test, program, debianPackage, moreFolders = []) {
  const folders = [...process.env.PATH.split(path.delimiter), "/usr/sbin", ...moreFolders];
  const found = folders.map((folder) => path.join(folder, program)).find((file) => fs.existsSync(file));
  return found ?? skipOrFail(test, `${program} is not on the PATH; install the package ${debianPackage}`);
}

/** An environment variable, with the same outcome if it is unset. */
const needSetting = (test, name, what) => process.env[name] || skipOrFail(test, `set ${name} to ${what}`);

/** The folder of public sample documents, which are not part of this project. */
function needSamples(test) {
  if (process.env.ESB_SAMPLES) return process.env.ESB_SAMPLES;
  console.log("      skipped: set ESB_SAMPLES to the folder of sample documents");
  return test.skip();
}

module.exports = { needProgram, needSetting, needSamples };
