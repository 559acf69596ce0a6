// Calls the agent at A2A_URL with @a2a-js/sdk, over each binding and version that its card offers.
const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { SendMessageRequest, TaskState } = require("@a2a-js/sdk");
const { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } = require("@a2a-js/sdk/client");

const url = process.env.A2A_URL;
const signed = { serviceParameters: { Authorization: `Bearer ${process.env.A2A_TOKEN}` } };
const legacyCompat = { enabled: true };

const message = (text, contextId) => SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), contextId, role: "ROLE_USER", parts: [{ text }] } });
const textOf = (holder) => (holder?.parts ?? []).map((part) => part.content.value).join("");

async function follow(stream, each = async () => {}) {
  const seen = { answer: "", chunks: 0, notes: [] };
  for await (const { payload: { $case, value } } of stream) {
    if ($case === "task") seen.task = value;
    if ($case === "artifactUpdate") {
      seen.answer = (value.append ? seen.answer : "") + textOf(value.artifact);
      seen.chunks++;
    } else {
      seen.state = value.status.state;
      seen.notes.push(textOf(value.status.message));
    }
    await each($case, seen);
  }
  return seen;
}

async function connect(binding, version) {
  let card = await new DefaultAgentCardResolver().resolve(url);
  if (version === "0.3") {
    // What a client sees that sends no version and knows nothing of 1.0.
    card = await (await fetch(`${url}/.well-known/agent-card.json`)).json();
    delete card.supportedInterfaces;
    delete card.securityRequirements;
  }
  const client = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ legacyCompat }), new RestTransportFactory({ legacyCompat })],
    preferredTransports: [binding],
    cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
  }).createFromAgentCard(card);
  assert.deepEqual([client.transport.protocolName, client.protocolVersion], [binding, version]);
  return client;
}

async function exercise(client) {
  const asked = message("read the note");
  const turn = await follow(client.sendMessageStream(asked, signed));
  assert.equal(turn.state, TaskState.TASK_STATE_COMPLETED);
  assert.match(turn.answer, /^The note says: .*ship on Friday/s);
  assert.ok(turn.chunks > 1, "the answer came in pieces");
  assert.ok(turn.notes.includes("Running Read…"));
  const stored = await client.getTask({ id: turn.task.id }, signed);
  assert.equal(textOf(stored.artifacts[0]), turn.answer);
  assert.equal((await client.sendMessage(asked, signed)).id, turn.task.id);
  const next = await client.sendMessage(message("count", turn.task.contextId), signed);
  assert.equal(textOf(next.artifacts[0]), "5 messages");

  let again;
  const held = await follow(client.sendMessageStream(message("hang"), signed), async (kind, { task }) => {
    if (kind !== "task") return;
    again = await follow(client.resubscribeTask({ id: task.id }, signed), async (kind) => {
      if (kind === "task") assert.equal((await client.cancelTask({ id: task.id }, signed)).status.state, TaskState.TASK_STATE_CANCELED);
    });
  });
  assert.deepEqual([held.state, again.state], [TaskState.TASK_STATE_CANCELED, TaskState.TASK_STATE_CANCELED]);

  const failed = await follow(client.sendMessageStream(message("fail"), signed));
  assert.equal(failed.state, TaskState.TASK_STATE_FAILED);
  assert.match(failed.notes.at(-1), /the model refuses/);
  await assert.rejects(client.getTask({ id: "none" }, signed), { name: /TaskNotFound/ });
  await assert.rejects(client.cancelTask({ id: turn.task.id }, signed), { name: /TaskNotCancelable/ });
  await assert.rejects(follow(client.sendMessageStream(message(" "), signed)), /the message is empty/);
  await assert.rejects(client.sendMessage(message("x".repeat(2 << 20)), signed), /too large/);
  await assert.rejects(client.sendMessage(message("count")), /key is missing/);
}

(async () => {
  for (const version of ["1.0", "0.3"]) {
    for (const binding of ["JSONRPC", "HTTP+JSON"]) {
      console.log(binding, version);
      await exercise(await connect(binding, version));
    }
  }
})();
