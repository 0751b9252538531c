const fs = require("node:fs");
const path = require("node:path");

/** `npm test` needs nothing but Node, so a test that forgets its mark fails there, even where the program is installed. */
function refuseInBaseTier(what) {
  if (["quick", "base"].includes(process.env.ESB_TEST_TIER)) {
    throw new Error(`This needs ${what}, so end the title of the test or its suite with "@full".`);
  }
}

function skipOrFail(test, why) {
  if (process.env.CI === "true") throw new Error(why);
  console.log(`      skipped: ${why}`);
  test.skip();
}

function findProgram(program, moreFolders = []) {
  const folders = [...process.env.PATH.split(path.delimiter), "/usr/sbin", ...moreFolders];
  return folders.map((folder) => path.join(folder, program)).find((file) => fs.existsSync(file));
}

/** The path of a program. Without it, the mocha test or hook `test` is skipped, or fails under CI. */
function needProgram(test, program, debianPackage, moreFolders) {
  refuseInBaseTier(program);
  const found = findProgram(program, moreFolders);
  return found ?? skipOrFail(test, `${program} is not on the PATH; install the package ${debianPackage}`);
}

/** An environment variable, with the same outcome if it is unset. */
function needSetting(test, name, what) {
  refuseInBaseTier(what);
  return process.env[name] || skipOrFail(test, `set ${name} to ${what}`);
}

/** The folder of public sample documents, which are not part of this project. */
function needSamples(test) {
  if (process.env.ESB_SAMPLES) return process.env.ESB_SAMPLES;
  console.log("      skipped: set ESB_SAMPLES to the folder of sample documents");
  return test.skip();
}

module.exports = { findProgram, needProgram, needSetting, needSamples };
