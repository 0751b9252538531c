// Slow, full and failing disks for a child process, on Linux. Nothing here takes up real space.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { scratchFolder } = require("./scratch.js");

const STATES = ["healthy", "nearly full", "full", "failing syncs"];
let library;

function preload() {
  if (!library) {
    const file = path.join(scratchFolder(), "disk-faults.so");
    execFileSync("cc", ["-O2", "-Wall", "-shared", "-fPIC", "-o", file, path.join(__dirname, "disk-faults.c"), "-ldl"]);
    library = file;
  }
  return { LD_PRELOAD: library };
}

/** What to add to a program's environment so that each of its fsync and fdatasync calls takes this much longer. */
function slowDiskEnv(milliseconds) {
  return { ...preload(), DISK_FAULTS_SYNC_DELAY_US: String(Math.round(milliseconds * 1000)) };
}

/** A new `folder`, whose disk is in the state last given to `set` for every program that has `env`. */
function faultyDisk() {
  const folder = fs.realpathSync(scratchFolder());
  const file = path.join(scratchFolder(), "switch");
  fs.writeFileSync(file, Buffer.of(0));
  return {
    folder,
    env: { ...preload(), DISK_FAULTS_FOLDER: folder, DISK_FAULTS_SWITCH: file },
    set(state) {
      if (!STATES.includes(state)) throw new Error(`A disk is one of ${STATES.join(", ")}, and not ${state}`);
      fs.writeFileSync(file, Buffer.of(STATES.indexOf(state)), { flag: "r+" });
    },
  };
}

module.exports = { slowDiskEnv, faultyDisk };
