// Drives `mono-agent docs --mcp` with the official TypeScript client. The argument is the binary.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main() {
  const client = new Client({ name: "peer", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["docs", "--mcp"] }));
  assert.equal(client.getServerVersion().name, "mono-agent-docs");
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), ["ReadManual", "SearchManual"]);
  assert.ok(tools.every((tool) => tool.annotations.readOnlyHint));

  const call = (name, args, options) => client.callTool({ name, arguments: args }, options);
  const found = await call("SearchManual", { query: "budget.dailyUsd" });
  const ref = found.content[0].text.match(/\(ref: (\S+)\)/)[1];
  assert.match((await call("ReadManual", { ref })).content[0].text, /dailyUsd/);

  assert.equal((await call("ReadManual", { ref: "no-such-page" })).isError, true);
  await assert.rejects(call("Nothing", {}), { code: -32602 });

  const abort = new AbortController();
  const cancelled = call("SearchManual", { query: "cron" }, { signal: abort.signal });
  queueMicrotask(() => abort.abort());
  await assert.rejects(cancelled);

  assert.match((await call("ReadManual", {})).content[0].text, /^cron: /m);
  await client.close();
  console.log("passed");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
