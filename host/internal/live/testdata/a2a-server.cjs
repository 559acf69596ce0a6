// Serves an agent with @a2a-js/sdk under one path for each kind of card, and prints its address and what it is asked.
const express = require("express");
const { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } = require("@a2a-js/sdk");
const { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } = require("@a2a-js/sdk/server");
const { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } = require("@a2a-js/sdk/server/express");

function executor(name) {
  const held = new Map();
  return {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      const text = userMessage.parts[0].content.value;
      const enter = (state, note) => bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({
        taskId, contextId, status: { state: `TASK_STATE_${state}`, message: note && { messageId: note, role: "ROLE_AGENT", parts: [{ text: note }] } },
      })));
      const say = (piece, append) => bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({
        taskId, contextId, append, artifact: { artifactId: "a", parts: [{ text: piece }] },
      })));
      bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })));
      enter("WORKING", "Looking it up");
      console.log(name, "got", text);
      if (text === "fail") throw new Error("the shelf is empty");
      if (text === "book") {
        enter("INPUT_REQUIRED", "Which day?");
      } else if (text === "hang") {
        await new Promise((release) => held.set(taskId, () => release(enter("CANCELED"))));
      } else {
        say("You said ", false);
        say(`${text} in ${contextId}`, true);
        enter("COMPLETED");
      }
      bus.finished();
    },
    async cancelTask(taskId) {
      console.log(name, "cancelled");
      held.get(taskId)();
    },
  };
}

const app = express();
app.use((request, response, next) => request.header("Authorization") === `Bearer ${process.env.A2A_TOKEN}` ? next() : response.sendStatus(401));
const server = app.listen(0, "127.0.0.1", () => {
  const base = `http://127.0.0.1:${server.address().port}`;
  for (const [name, protocolBinding, protocolVersion, streaming] of [
    ["rpc", "JSONRPC", "1.0", true], ["rest", "HTTP+JSON", "1.0", true], ["polled", "JSONRPC", "1.0", false],
    ["old", "JSONRPC", "0.3", true], ["old-polled", "JSONRPC", "0.3", false],
  ]) {
    const card = AgentCard.fromJSON({
      name, description: "Repeats.", version: "1", capabilities: { streaming },
      supportedInterfaces: [{ url: `${base}/${name}/call`, protocolBinding, protocolVersion }],
    });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor(name));
    const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: protocolVersion === "0.3" } };
    app.use(`/${name}/.well-known/agent-card.json`, agentCardHandler({ agentCardProvider: requestHandler }));
    app.use(`/${name}/call`, protocolBinding === "JSONRPC" ? jsonRpcHandler(options) : restHandler(options));
  }
  console.log(base);
});
