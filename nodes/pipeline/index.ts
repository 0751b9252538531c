// Cheap to require: each library is loaded by the first pipeline or map that needs it.
export type { PipelineHost } from "./host.js";
export { keyIdOf } from "./openpgp/key.js";
export { openPipeline } from "./pipeline.js";
export { checkWellFormed, openSchema, type Schema } from "./schema.js";
export { openTransform, type Transform, type TransformHost } from "./transform.js";
export { namespacesIn } from "./formats/xml/namespaces.js";
