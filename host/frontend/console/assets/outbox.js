// A message is kept in the browser until the agent has it. It has its id from the start, so sending it again runs nothing twice.
import { Agent, isPassing, listAgents, newId } from "./api.js";
import { reason } from "./dom.js";

/**
 * @typedef {object} Unsent
 * @property {string} id
 * @property {string} agent
 * @property {string} conversation
 * @property {string} text
 * @property {boolean} steer
 * @property {number} writtenAt
 * @property {number} fileCount
 * @property {string} [held] why it has not gone yet
 * @property {string} [failure] why it will not go
 */

const prefix = "unsent/";
/** After this long, what was written may no longer be what its writer wants done. */
const staleMs = 60 * 60 * 1000;

/** @type {Map<string, File[]>} Files last only as long as the page. */
const attached = new Map();
let sending = false;

export const outbox = new EventTarget();

/** Only this page is told so, since another tab may hold the files and be sending them. */
const filesElsewhere = "Its files were chosen in another page. If that is gone, attach them again.";

/** @returns {Unsent[]} oldest first */
export function unsent() {
	return Object.entries(localStorage)
		.filter(([key]) => key.startsWith(prefix))
		.map(([, kept]) => JSON.parse(kept))
		.map((message) => (message.fileCount && !attached.has(message.id) ? { failure: filesElsewhere, ...message } : message))
		.sort((a, b) => a.writtenAt - b.writtenAt);
}

/** @param {Unsent} message */
function keep(message) {
	localStorage.setItem(prefix + message.id, JSON.stringify(message));
	outbox.dispatchEvent(new Event("change"));
}

/** @param {string} id */
const isKept = (id) => localStorage.getItem(prefix + id) !== null;

/**
 * Takes a message out, and returns its files.
 * @param {string} id
 */
export function withdraw(id) {
	const files = attached.get(id) ?? [];
	if (attached.delete(id) || isKept(id)) {
		localStorage.removeItem(prefix + id);
		outbox.dispatchEvent(new Event("change"));
	}
	return files;
}

/**
 * @param {Pick<Unsent, "agent" | "conversation" | "text" | "steer">} message
 * @param {File[]} files
 */
export function send(message, files) {
	const id = newId();
	keep({ ...message, id, writtenAt: Date.now(), fileCount: files.length });
	if (files.length) attached.set(id, files);
	flush();
}

/** Sends what waits. One that cannot go yet holds back the later ones to the same agent, which keeps them in order. */
export async function flush() {
	if (sending) return;
	sending = true;
	const away = new Set();
	const next = () => unsent().find((message) => !message.failure && !away.has(message.agent));
	try {
		for (let message = next(); message; message = next()) {
			const outcome = await deliver(message);
			if (!outcome) withdraw(message.id);
			else if (isKept(message.id)) keep({ ...message, ...outcome });
			if (outcome?.held) away.add(message.agent);
		}
	} finally {
		sending = false;
	}
}

/**
 * @param {Unsent} message
 * @returns {Promise<Pick<Unsent, "held" | "failure"> | undefined>}
 */
async function deliver({ id, agent, conversation, text, steer, writtenAt, held }) {
	const files = attached.get(id) ?? [];
	if (Date.now() - writtenAt > staleMs) return { failure: "It could not be sent within an hour." };
	const form = new FormData();
	form.append("message", new Blob([JSON.stringify({ id, conversation, text, steer })]));
	for (const file of files) form.append("file", file);
	try {
		// Files are not uploaded every few seconds only to hear that the agent is still stopped.
		if (held && files.length && (await listAgents()).some((listing) => listing.id === agent && !listing.info)) return { held };
		await new Agent(agent).post("messages", form);
	} catch (error) {
		return isPassing(error) ? { held: reason(error) } : { failure: reason(error) };
	}
}

addEventListener("beforeunload", (leaving) => {
	if (attached.size) leaving.preventDefault();
});
addEventListener("storage", () => {
	for (const id of attached.keys()) if (!isKept(id)) attached.delete(id);
	outbox.dispatchEvent(new Event("change"));
});
