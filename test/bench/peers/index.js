const { execFileSync } = require("node:child_process");
const { createRequire } = require("node:module");

let installed = false;

/** Requires one of the packages that the benchmark compares with, installing them first. */
function peer(name) {
  if (!installed)
    execFileSync("npm", ["install", "--no-package-lock", "--ignore-scripts", "--silent"], { cwd: __dirname });
  installed = true;
  return createRequire(__filename)(name);
}

module.exports = { peer };
