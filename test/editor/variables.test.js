const assert = require("node:assert/strict");
const { flowOf, node, port } = require("./flows.js");
const { useEditor } = require("./setup.js");

describe("environment variables inside a setting", () => {
  const open = useEditor();

  it("are accepted by the editor in paths, URLs, headers and addresses", async () => {
    const routes = [{ address: "tcp://${HOST}:${PORT}/", mirrorAddress: "${SCHEME}://b/" }];
    const nodes = [
      port("send-port", "http", {
        transport: "http",
        url: "${BASE}/orders",
        headers: [{ name: "A", value: "Key ${KEY}" }],
      }),
      port("send-port", "file", { transport: "file", folder: "${DATA}/out", fileName: "${SITE}-%MessageID%" }),
      port("receive-port", "in", { source: "folder", folder: "${DATA}/in", format: "xml", schemas: ["${DATA}/a.xsd"] }),
      port("route-table", "table", { mode: "services", routes }),
      node("transform", "map", { file: "${DATA}/map.jsonata" }),
    ];
    const editor = await open(flowOf(nodes));
    for (const { id } of nodes) assert.deepEqual(await editor.problems(id), [], id);
  });
});
