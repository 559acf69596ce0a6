// Drives `mono-agent bridge acp` with the ACP project's own client. Standard output is every line that the bridge wrote.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { join } = require("node:path");
const { PassThrough, Readable, Writable } = require("node:stream");

const [binary, sourceId, cwd] = process.argv.slice(2);

async function withEditor(work) {
  const acp = await import(join(process.env.NODE_PATH, "@agentclientprotocol/sdk/dist/v1/stable/acp.js"));
  const bridge = spawn(binary, ["bridge", "acp", "--source-id", sourceId], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(bridge, "close");
  bridge.stdout.on("data", (bytes) => process.stdout.write(bytes));
  const editor = { updates: [], permissions: [], onUpdate() {} };
  editor.said = (kind) => editor.updates.filter((u) => u.sessionUpdate === kind).map((u) => u.content.text);
  const stream = acp.ndJsonStream(Writable.toWeb(bridge.stdin), Readable.toWeb(bridge.stdout.pipe(new PassThrough())));
  await acp
    .client({ name: "test-editor" })
    .onNotification("session/update", ({ params }) => {
      editor.updates.push(params.update);
      editor.onUpdate(params.update);
    })
    .onRequest("session/request_permission", ({ params }) => {
      editor.permissions.push(params);
      return { outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId } };
    })
    .onRequest("elicitation/create", ({ params }) => ({
      action: "accept",
      content: { question1: params.requestedSchema.properties.question1.oneOf[1].const },
    }))
    .connectWith(stream, async (agent) => {
      const hello = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: { elicitation: { form: {} } } });
      assert.ok(hello.agentCapabilities.loadSession && hello.agentCapabilities.sessionCapabilities.resume);
      editor.prompt = async (sessionId, text) => {
        editor.updates = [];
        return (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason;
      };
      await work(agent, editor);
    });
  bridge.stdin.end();
  assert.deepEqual(await exited, [0, null]);
}

async function main() {
  let sessionId;
  await withEditor(async (agent, editor) => {
    ({ sessionId } = await agent.request("session/new", { cwd, mcpServers: [] }));

    assert.equal(await editor.prompt(sessionId, "work"), "end_turn");
    assert.ok(editor.said("agent_message_chunk").length > 2, "the text did not stream");
    assert.equal(editor.said("agent_message_chunk").join(""), "One moment, please.The command said: finished");
    assert.equal(editor.said("agent_thought_chunk").join(""), "A command will do.");
    const call = editor.updates.find((u) => u.sessionUpdate === "tool_call" && u.kind === "execute");
    assert.deepEqual(editor.permissions.map((p) => p.toolCall.toolCallId), [call.toolCallId]);
    assert.deepEqual(editor.updates.filter((u) => u.toolCallId === call.toolCallId).map((u) => u.status), ["pending", "in_progress", "completed"]);
    assert.equal(editor.updates.find((u) => u.sessionUpdate === "plan").entries[0].content, "Run it");
    assert.ok(editor.updates.some((u) => u.sessionUpdate === "usage_update" && u.used > 0));

    assert.equal(await editor.prompt(sessionId, "ask"), "end_turn");
    assert.match(editor.said("agent_message_chunk").join(""), /"answer":\["blue"\]/);

    editor.onUpdate = () => {
      editor.onUpdate = () => {};
      agent.notify("session/cancel", { sessionId });
    };
    assert.equal(await editor.prompt(sessionId, "hang"), "cancelled");

    await assert.rejects(editor.prompt(sessionId, "fail"), { code: -32603, message: /the model is broken/ });
    await assert.rejects(editor.prompt(sessionId, "a".repeat(11 << 20)), { code: -32600, message: /over the limit/ });
    assert.equal(await editor.prompt(sessionId, "count"), "end_turn");
  });

  await withEditor(async (agent, editor) => {
    assert.deepEqual((await agent.request("session/list", { cwd })).sessions.map((s) => s.sessionId), [sessionId]);
    await agent.request("session/resume", { sessionId, cwd });
    assert.deepEqual(editor.updates, []);
    await editor.prompt(sessionId, "count");
    assert.equal(editor.said("agent_message_chunk").join(""), "2");
  });

  await withEditor(async (agent, editor) => {
    await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
    assert.deepEqual(editor.said("user_message_chunk"), ["work", "ask", "hang", "fail", "count", "count"]);
    await assert.rejects(agent.request("session/load", { sessionId: "self-config:1", cwd, mcpServers: [] }), { code: -32002 });
  });
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
