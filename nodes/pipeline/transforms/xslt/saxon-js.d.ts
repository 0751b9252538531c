// The part of SaxonJS that this package uses; it comes without types.
declare module "saxon-js" {
  interface Platform {
    readFile(location: string | URL): string;
    resourcePromise(options: unknown): Promise<unknown>;
    writeFileSync(): void;
    writeFileAsync(): void;
  }

  interface TransformOptions {
    stylesheetInternal: unknown;
    sourceText: string;
    initialTemplate?: string;
    destination: "serialized";
    stylesheetParams: Record<string, unknown>;
    outputProperties: Record<string, unknown>;
    deliverMessage(message: { textContent: string }): void;
  }

  const SaxonJS: {
    getPlatform(): Platform;
    setLogLevel(level: number): void;
    transform(options: TransformOptions, mode: "sync"): { principalResult?: string | null };
    XS: { double: { fromNumber(value: number): object } };
    XError: new (message: string, code: string) => Error;
  };
  export = SaxonJS;
}
