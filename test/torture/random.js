const { createHash } = require("node:crypto");

/** The same numbers for the same seed. */
function seeded(seed) {
  let drawn = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() % limit;
  return {
    below,
    pick: (items) => items[below(items.length)],
    shuffle(items) {
      const left = [...items];
      return items.map(() => left.splice(below(left.length), 1)[0]);
    },
  };
}

module.exports = { seeded };
