// A channel plugin that makes a folder into a chat. It needs Node 20 and nothing else. See docs/plugins.md.
//
//   FOLDER/NAME/          NAME is a person and their chat. A .md or .txt file put here is a message; any other is an attachment.
//   FOLDER/NAME/answers/  what the agent says and sends
//   FOLDER/NAME/waiting/  approvals and questions: tick a box and save
//   FOLDER/NAME/sent/     the messages that the agent has; those that it turned away are in ignored/
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_FILE = 20 * 2 ** 20;
const MAX_NOTE = 2 ** 20;
const TRY_AGAIN = 1;
const HOPELESS = 2;
const NO_METHOD = -32601;

// ---- JSON-RPC, one message to a line. Standard output is for nothing else.

const write = (message) => process.stdout.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
const failure = (code, message) => Object.assign(new Error(message), { rpcCode: code });
const calls = new Map();
let lastId = 0;

function call(method, params) {
  write({ id: ++lastId, method, params });
  return new Promise((resolve) => calls.set(lastId, resolve));
}

function hear(line) {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) {
    calls.get(id)?.({ result, error });
    calls.delete(id);
  } else if (id !== undefined) {
    try {
      if (!methods[method]) throw failure(NO_METHOD, `no method ${method}`);
      write({ id, result: methods[method](params) ?? {} });
    } catch (problem) {
      // A file appears whole or not at all, so after a failure nothing has arrived.
      write({ id, error: { code: problem.rpcCode ?? TRY_AGAIN, message: problem.message } });
    }
  }
}

readline.createInterface({ input: process.stdin }).on("line", hear).on("close", () => process.exit());

// ---- Files

let root;
let lastStamp = 0;

// Names sort by time, and no two are alike.
function stamp() {
  lastStamp = Math.max(Date.now(), lastStamp + 1);
  return new Date(lastStamp).toISOString().replace(/[:.]/g, "-") + "-" + randomBytes(2).toString("hex");
}

function place(chat, part, name = "") {
  if (chat.startsWith(".") || chat.includes("/")) throw failure(HOPELESS, "a chat is the name of one folder");
  return path.join(root, chat, part, path.basename(name));
}

function move(from, to) {
  fs.mkdirSync(path.dirname(to), { recursive: true });
  fs.renameSync(from, to);
}

function save(file, content) {
  const draft = path.join(path.dirname(file), ".draft");
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(draft, content, { flush: true });
  fs.renameSync(draft, file);
}

// Hidden files and links are passed over.
function list(folder, kind = "isFile") {
  const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry[kind]() && !/^[.~]/.test(entry.name)).map((entry) => entry.name).sort();
}

function readText(file) {
  const bytes = fs.readFileSync(file);
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  let text;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  return text.replace(/\r\n?/g, "\n");
}

// ---- What the host asks

const cardFile = (chat, part, ref) => place(chat, part, `${ref}.md`);

// The text is indented, so it shows as it is, and no line of it can pass for a box.
function saveCard({ chat, ref, text, code, buttons }) {
  const body = `${text}\n\n${code}`.trimEnd().replace(/^/gm, "    ");
  const boxes = buttons.flat().map((button) => `- [ ] \`${button.label.replaceAll("`", "'")}\` <!-- ${button.data} -->\n`);
  save(cardFile(chat, boxes.length ? "waiting" : "answers", ref), `${body}\n\n${boxes.join("")}`);
  if (!boxes.length) fs.rmSync(cardFile(chat, "waiting", ref), { force: true });
  return { ref };
}

const methods = {
  initialize({ config }) {
    if (typeof config.folder !== "string") throw failure(HOPELESS, 'set "folder" in the config of this plugin');
    root = path.resolve(config.folder.replace(/^~(?=\/)/, os.homedir()));
    fs.mkdirSync(root, { recursive: true, mode: 0o700 });
    setImmediate(watch, config.pollMs ?? 2000);
    return { protocol: 1, maxTextLength: 1_000_000, cards: true, files: true };
  },
  send({ chat, text, file }) {
    const name = file ? `-${text ? "possible-repeat-" : ""}${file.name.slice(-50)}` : ".md";
    save(place(chat, "answers", stamp() + name), file ? Buffer.from(file.data, "base64") : text + "\n");
  },
  postCard: (card) => saveCard({ ...card, ref: stamp() }),
  editCard: saveCard,
  deleteCard: ({ chat, ref }) => fs.rmSync(cardFile(chat, "answers", ref), { force: true }),
};

// ---- What people do

// A file that has not changed for one round is moved to .taken, under a name that is its id from then on.
function take(chat, before, now) {
  for (const name of list(place(chat, ""))) {
    const file = place(chat, "", name);
    const { size, mtimeMs } = fs.statSync(file);
    now.set(file, `${size} ${mtimeMs}`);
    if (size > 0 && before.get(file) === now.get(file)) move(file, place(chat, ".taken", `${stamp()} ${name.slice(-50)}`));
  }
}

// A file leaves .taken only once the host has answered. After a crash it is sent again, and the host knows its id.
async function deliver(chat) {
  for (const taken of list(place(chat, ".taken"))) {
    const file = place(chat, ".taken", taken);
    const [id] = taken.split(" ");
    const name = taken.slice(id.length + 1);
    const { size } = fs.statSync(file);
    const content = /\.(md|txt)$/i.test(name) && size <= MAX_NOTE
      ? { text: readText(file).trim() }
      : { files: [{ name, size, data: size > MAX_FILE ? undefined : fs.readFileSync(file, "base64") }] };
    const { result, error } = await call("message", { id, chat, sender: { id: chat, name: chat }, ...content });
    if (error?.code === TRY_AGAIN) return;
    if (!result?.accepted) console.error(`${chat}/${name} was not taken: ${result?.reason ?? error.message}`);
    move(file, place(chat, result?.accepted ? "sent" : "ignored", taken));
  }
}

async function pressTicked(chat) {
  for (const name of list(place(chat, "waiting"))) {
    const file = place(chat, "waiting", name);
    const lines = fs.existsSync(file) ? readText(file).split("\n") : [];
    const ticked = lines.flatMap((line) => line.match(/^- \[[xX]\] .* <!-- (\S+) -->\s*$/)?.[1] ?? []);
    if (ticked.length) save(file, lines.map((line) => line.replace(/^- \[[xX]\]/, "- [ ]")).join("\n"));
    for (const data of ticked) {
      const { result } = await call("press", { chat, ref: path.basename(name, ".md"), data, sender: { id: chat, name: chat } });
      if (result?.notice && fs.existsSync(file)) fs.appendFileSync(file, `\n${result.notice}\n`);
    }
  }
}

async function watch(pollMs) {
  for (let before = new Map(), reported = ""; ; await sleep(pollMs)) {
    const now = new Map();
    let trouble = "";
    for (const chat of list(root, "isDirectory")) {
      try {
        take(chat, before, now);
        await deliver(chat);
        await pressTicked(chat);
      } catch (problem) {
        trouble = problem.message;
      }
    }
    if (trouble !== reported) write({ method: "status", params: { state: trouble ? "degraded" : "running", detail: trouble } });
    [before, reported] = [now, trouble];
  }
}
