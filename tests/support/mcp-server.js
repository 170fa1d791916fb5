// A stdio MCP server for tests. Its argument is how many tools to add that only take up room.
const fs = require("node:fs");
const readline = require("node:readline");

const tool = (name, description, argument) => ({
  name,
  description,
  inputSchema: { type: "object", properties: { [argument]: { type: "string" } }, required: [argument] },
});

const padding = Array.from({ length: Number(process.argv[2] ?? 0) }, (_, index) =>
  tool(`lookup_${index}`, `Looks up a ticket in queue ${index} and lists its fields. `.repeat(12), "query"),
);
const tools = [
  tool("echo", "Returns the text.", "text"),
  tool("read", "Returns the content of a file.", "path"),
  tool("fail", "Fails with the content of a file as its message.", "path"),
  ...padding,
];

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "test-server", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: { text, path, query } }) => ({
    content: [{ type: "text", text: path ? fs.readFileSync(path, "utf8") : (text ?? query) }],
    isError: name === "fail",
  }),
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const outcome = methods[method]
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
});
