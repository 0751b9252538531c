import type { ErrorDetail, XsdValidator } from "libxml2-wasm" with { "resolution-mode": "import" };
import { failure } from "../../faults.js";
import type { SchemaFiles } from "../../source-file.js";
import { nextSlice, sliceIsSpent } from "../../time-slice.js";
import { typeOf, withXml, type Libxml2, type XmlDocument } from "./parse.js";
import { SchemaCompiler, type CompiledSchema } from "./schema/compile.js";
import { ANYTHING, Declarations, fitsStep, type ElementStep } from "./schema/declarations.js";
import { explain } from "./schema/explain.js";
import { linkSchemas, reachedFrom, type SchemaDocument } from "./schema/files.js";
import { LocalElement } from "./schema/local-elements.js";
import { withOriginalPatterns } from "./schema/patterns.js";

interface Schema {
  /** The last has the whole of each pattern. One before it accepts less, but is much quicker. */
  versions: CompiledSchema[];
  namespace: string;
  /** Only a port that splits needs these. */
  declarations?: Declarations;
  locals: LocalElement[];
}

/** What one schema says of a document. It is `undeclared` if the schema does not know its root. */
type Verdict = "valid" | "undeclared" | { errors: ErrorDetail[] };

const PADDED_DATE = /: '(\s+[-+\w:.]+\s*|[-+\w:.]+\s+)' is not a valid value of /;

/** XSD allows space around a date, a time or a duration, and libxml2 does not. Those are checked again without it. */
function validate(lib: Libxml2, validator: XsdValidator, document: XmlDocument): void {
  try {
    validator.validate(document);
  } catch (error) {
    const details = error instanceof lib.XmlValidateError ? error.details : [];
    const refused = new Set(details.flatMap(({ message }) => PADDED_DATE.exec(message)?.[1] ?? []));
    if (refused.size === 0) throw error;
    const padded = ["//text()", "//@*"]
      .flatMap((nodes) => document.find(`${nodes}[normalize-space() and . != normalize-space()]`))
      .filter(({ content }) => refused.has(content))
      .map((node) => ({ node: node as { content: string }, content: node.content }));
    for (const { node, content } of padded) node.content = content.trim();
    try {
      validator.validate(document);
    } finally {
      for (const { node, content } of padded) node.content = content;
    }
  }
}

export class XsdSet {
  private readonly schemas: Schema[] = [];

  constructor(private readonly lib: Libxml2) {}

  /** `routes` are the ways by which a split may reach its documents. @throws SettingError */
  async load(files: SchemaFiles, routes: ElementStep[][] = []): Promise<void> {
    const listed = linkSchemas(this.lib, files);
    for (const schema of listed) {
      while (sliceIsSpent()) await nextSlice();
      try {
        this.add(schema, routes);
      } catch (error) {
        // A file that is listed for another to include need not be complete by itself.
        const isPiece = (main: SchemaDocument) => reachedFrom(main).has(schema) && !reachedFrom(schema).has(main);
        if (!listed.some(isPiece)) throw error;
      }
    }
  }

  private add(main: SchemaDocument, routes: ElementStep[][]): void {
    const declarations = routes.length > 0 ? new Declarations(this.lib, main) : undefined;
    try {
      const reached = new Set(routes.flatMap((route) => declarations?.follow(route) ?? []));
      const locals = [...reached].flatMap((one) =>
        one !== ANYTHING && one.isLocal ? new LocalElement(this.lib, one) : [],
      );
      const additions = new Map<SchemaDocument, string>();
      for (const {
        declaration: { schema },
        addition,
      } of locals)
        additions.set(schema, (additions.get(schema) ?? "") + addition);
      const compiler = new SchemaCompiler(this.lib, main, additions, "all");
      const versions = [compiler.compile()];
      if (compiler.hasLongClasses) versions.unshift(new SchemaCompiler(this.lib, main, additions, "common").compile());
      this.schemas.push({ versions, namespace: main.namespace, declarations, locals });
    } catch (error) {
      declarations?.close();
      throw error;
    }
  }

  private verdictOf({ versions }: Schema, document: XmlDocument): Verdict {
    let verdict: Verdict = "undeclared";
    for (const { validator } of versions) if (verdict !== "valid") verdict = this.verdictBy(validator, document);
    return verdict;
  }

  private verdictBy(validator: XsdValidator, document: XmlDocument): Verdict {
    try {
      validate(this.lib, validator, document);
      return "valid";
    } catch (error) {
      if (!(error instanceof this.lib.XmlValidateError)) throw error;
      const [first] = error.details;
      const isUnknown =
        !first || /^Element '[^']*': No matching global declaration.* validation root/.test(first.message);
      return isUnknown ? "undeclared" : { errors: error.details };
    }
  }

  /** The verdict of the first schema that declares the root, one of the root's own namespace before one that imports it. */
  private asGlobal(document: XmlDocument): Verdict {
    const own = this.schemas.filter(({ namespace }) => namespace === document.root.namespaceUri);
    for (const schema of new Set([...own, ...this.schemas])) {
      const verdict = this.verdictOf(schema, document);
      if (verdict !== "undeclared") return verdict;
    }
    return "undeclared";
  }

  /** Where the split's path leads to several declarations of one name, any of them may accept the document. */
  private asLocal({ root }: XmlDocument): Verdict {
    const verdicts = this.schemas.flatMap((schema) =>
      schema.locals
        .filter((local) => local.declares(root))
        .map((local) => withXml(this.lib, local.wrap(root), (wrapped) => this.verdictOf(schema, wrapped))),
    );
    return verdicts.includes("valid") ? "valid" : (verdicts[0] ?? "undeclared");
  }

  /** @throws FaultError: `invalid` or `unknown-type` */
  check(document: XmlDocument): void {
    if (this.schemas.length === 0) return;
    let verdict = this.asGlobal(document);
    if (verdict === "undeclared") verdict = this.asLocal(document);
    if (verdict === "valid") return;
    const type = typeOf(document.root);
    const errors = verdict === "undeclared" ? [] : verdict.errors.slice(0, 10);
    if (!errors[0])
      throw failure("unknown-type", `No schema declares the root element ${type.slice(0, 300)}.`, undefined, type);
    const detail = errors.map(({ line, message }) => `Line ${line}: ${withOriginalPatterns(message)}`);
    throw failure("invalid", explain(errors[0]), detail.join(""), type);
  }

  accept(envelope: XmlDocument): boolean {
    return this.asGlobal(envelope) === "valid";
  }

  /** Whether this envelope's schema has documents at the end of one of the routes. It is undefined if no schema tells. */
  declare({ root }: XmlDocument, routes: ElementStep[][]): boolean | undefined {
    const all = this.schemas.flatMap(({ declarations }) => declarations ?? []);
    const answers = all.flatMap((declarations) => {
      const roots = declarations.roots.filter(
        ({ name, namespace }) => name === root.name && namespace === root.namespaceUri,
      );
      return (roots.length > 0 ? routes : []).map((route) => {
        const found = declarations.follow(route, roots);
        if (found.some((one) => one !== ANYTHING)) return true;
        if (found.length === 0) return false;
        // An envelope that takes anything tells nothing about a name, but the document's own schema does.
        const last = route.at(-1);
        const isListed = all.some((other) =>
          other.roots.some(({ name, namespace }) => last && fitsStep(last, name, namespace)),
        );
        return isListed || undefined;
      });
    });
    if (answers.includes(true)) return true;
    return answers.length === 0 || answers.includes(undefined) ? undefined : false;
  }

  close(): void {
    for (const { versions, declarations } of this.schemas.splice(0)) {
      for (const part of versions.flatMap(({ validator, document }) => [validator, document])) part.dispose();
      declarations?.close();
    }
  }
}
