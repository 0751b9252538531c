const assert = require("node:assert/strict");
const { TRANSLATIONS, catalogueOf, helpOf, placeholdersIn } = require("./catalogues.js");

const english = catalogueOf("en-US");
const FOOT = /<p>\s*<small>[^<]*model-translated[^<]*<\/small>\s*<\/p>\s*(?=<\/script>\s*$)/;

/** A help page without its prose: the tags, the names of properties, and all that is code or a number. */
function templateOf(page) {
  const tidy = page.replace(/\s+>/g, ">");
  const all = (pattern) => (tidy.match(pattern) ?? []).map((found) => found.replace(/\s+/g, " "));
  return {
    tags: all(/<(?!\/?code)[^>]+>/g),
    properties: all(/<dt>.*?<\/dt>/gs),
    code: all(/<code>.*?<\/code>/gs).sort(),
    numbers: all(/\d+/g).sort(),
  };
}

describe("the languages", () => {
  it("are German, Italian and Chinese, beside English", () => assert.deepEqual(TRANSLATIONS, ["de", "it", "zh-CN"]));

  it("give each counted text the two forms that the sidebar chooses between, each with the number", () => {
    const counted = new Set(Object.keys(english).flatMap((key) => key.match(/.*(?=\.(?:one|other)$)/) ?? []));
    assert.ok(counted.has("sidebar.confirm.terminate"));
    for (const language of ["en-US", ...TRANSLATIONS]) {
      const catalogue = catalogueOf(language);
      const hasSingular = new Intl.PluralRules(language).select(1) === "one";
      for (const key of counted) {
        const forms = [catalogue[`${key}.one`], catalogue[`${key}.other`]];
        for (const form of forms) assert.match(form, /__n__/, `${language} ${key}`);
        assert.equal(forms[0] !== forms[1], hasSingular, `${language} ${key}`);
      }
    }
  });
});

for (const language of TRANSLATIONS) {
  describe(`the translation into ${language}`, () => {
    const catalogue = catalogueOf(language);
    const help = helpOf(language);

    it("has the keys of the English, each with a text", () => {
      assert.deepEqual(Object.keys(catalogue).sort(), Object.keys(english).sort());
      for (const [key, text] of Object.entries(catalogue)) assert.match(text, /\S/, key);
    });

    it("keeps every placeholder", () => {
      for (const [key, text] of Object.entries(english)) {
        assert.deepEqual(placeholdersIn(catalogue[key] ?? ""), placeholdersIn(text), key);
      }
    });

    it("leaves no sentence in English", () => {
      const sentences = Object.keys(english).filter((key) => /\w+ \w+ \w+/.test(english[key]));
      const untranslated = sentences.filter((key) => catalogue[key] === english[key]);
      assert.deepEqual(untranslated, []);
    });

    it("has every help page, on the template of the English one", () => {
      const pages = helpOf("en-US");
      assert.deepEqual(Object.keys(help), Object.keys(pages));
      for (const [name, page] of Object.entries(pages)) {
        assert.deepEqual(templateOf(help[name].replace(FOOT, "")), templateOf(page));
      }
    });

    it("names its language, and says in its catalogue and under each help page that a model translated it", () => {
      assert.equal(catalogue["language.tag"], language);
      assert.match(catalogue["language.origin"], /^Model-translated/);
      for (const [name, page] of Object.entries(help)) assert.match(page, FOOT, name);
    });
  });
}
