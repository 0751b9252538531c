const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.join(__dirname, "../..");
const TRANSLATIONS = fs.readdirSync(path.join(ROOT, "locales")).filter((language) => language !== "en-US");

/** The text of each file with this ending, by its path within the folder and without the ending. */
function filesIn(folder, ending) {
  const names = fs.readdirSync(path.join(ROOT, folder), { recursive: true }).filter((name) => name.endsWith(ending));
  const read = (name) => fs.readFileSync(path.join(ROOT, folder, name), "utf8");
  return Object.fromEntries(names.sort().map((name) => [name.slice(0, -ending.length), read(name)]));
}

const flatten = (value, key) =>
  typeof value === "object"
    ? Object.entries(value).flatMap(([part, inner]) => flatten(inner, `${key}.${part}`))
    : [[key, value]];

/** A language's texts, by keys such as `send-port.url.label`. */
function catalogueOf(language) {
  const files = Object.entries(filesIn(`locales/${language}`, ".json"));
  return Object.fromEntries(files.flatMap(([name, json]) => flatten(JSON.parse(json), name)));
}

const helpOf = (language) => filesIn(`locales/${language}`, ".html");

/** What is filled in when a text is shown, and what a user is told to type. */
const placeholdersIn = (text) => (text.match(/__\w+?__|\{\{\w+\}\}|%\w+%/g) ?? []).sort();

module.exports = { TRANSLATIONS, catalogueOf, filesIn, helpOf, placeholdersIn };
