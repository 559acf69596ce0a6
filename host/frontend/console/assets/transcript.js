// Renders the transcript entries that the server computes with host/transcript.
import { button, copy, fill, h } from "./dom.js";
import { picturesOf, replyFile } from "./files.js";
import { dotted, moment, oneLine, size, words } from "./format.js";
import { build, prose } from "./markup.js";
import { ToolCard } from "./tool.js";

/** @typedef {import("./api.js").Agent} Agent */

/**
 * @param {string} summary
 * @param {string} [detail]
 * @param {string} [tone]
 */
function note(summary, detail, tone = "") {
	return detail ? h("details", `note ${tone}`, h("summary", "", summary), h("pre", "", detail)) : h("p", `note ${tone}`, summary);
}

/**
 * @param {string} text
 * @param {Child} caption
 * @param {...Child} attachments
 */
export function bubble(text, caption, ...attachments) {
	return h("div", "said", h("div", "bubble", h("p", { dir: "auto" }, text), attachments), h("div", "caption", caption));
}

/**
 * @param {Agent} agent
 * @param {Entry} entry
 */
function renderMessage(agent, entry) {
	const { text, request, steered, at } = entry;
	if (!request) return bubble(text, "");
	const { channel, from, metadata } = request;
	if (channel === "app") return note(oneLine(text));
	const uploads = channel === "web" ? metadata?.uploads?.map((file) => h("span", "chip", `${file.name} · ${size(file.size)}`)) : [];
	const caption = dotted(
		from && (from.name || from.id),
		channel && channel !== "web" && `via ${channel}`,
		steered && "steered the run",
		moment(at),
	);
	return bubble(text, caption, picturesOf(agent, { ...entry, data: entry }), uploads);
}

/**
 * @param {Agent} agent
 * @param {Entry} entry
 * @returns {Child}
 */
function renderEntry(agent, entry) {
	const { kind, text, detail, streaming, request, task, file, quiet = 0 } = entry;
	if (file) return replyFile(agent, entry.runId, file);
	if (task) {
		const link = h("a", { href: agent.link("jobs", task.id) }, `${task.kind} “${oneLine(task.title, 60)}”`);
		return h("p", "note", link, ` ${dotted(words(task.state), task.summary)}`);
	}
	switch (kind) {
		case "user":
			return renderMessage(agent, entry);
		case "reasoning":
			return note(streaming ? "Thinking" : "Thought", text);
		case "reply":
			return streaming ? h("div", "draft", prose(entry.blocks)) : prose(entry.blocks);
		case "wake":
			if (request?.cause?.kind === "notification") return note(`Notification, ${moment(entry.at)}`);
			return note(
				`Woken by a ${request?.cause?.kind}${quiet > 1 ? ` ${quiet} times` : ""}${quiet ? ", with nothing to report" : ""}.`,
				detail,
			);
		case "warning":
			return note(text, detail, "warning");
		case "failure":
			return h("div", "note failure", h("b", "", text), h("pre", "", detail));
		case "summary":
			return null; // renderFooter renders its text
		default:
			return note(request?.channel === "fork" ? "This is a fork. What is above is a copy, and nothing in it ran again." : text, detail);
	}
}

/**
 * @param {Agent} agent
 * @param {Entry} entry
 */
function renderFooter(agent, { kind, runId, text, answer }) {
	if (answer === undefined) return null;
	const copyButton = answer && button("Copy", () => copy(answer), "quiet");
	return h("p", "summary", h("span", "", kind === "summary" && text), copyButton, h("a", { href: agent.link("runs", runId) }, "Replay"));
}

export class Transcript {
	node = h("div", "transcript");
	/** @type {TranscriptState} */
	state = { entryCount: 0, queued: [] };
	/** @type {{ json: string, node: HTMLElement, card?: ToolCard }[]} One row per entry. json is the entry as last rendered. */
	#rows = [];

	/** @param {Agent} agent */
	constructor(agent) {
		this.agent = agent;
	}

	/**
	 * Renders entry at entry.index. An unchanged entry, as resent after a reconnect, keeps its DOM state.
	 * @param {Entry} entry
	 */
	setEntry(entry) {
		this.#rows[entry.index] ??= { json: "", node: this.node.appendChild(h("div", "entry")) };
		const row = this.#rows[entry.index];
		const json = JSON.stringify(entry);
		if (!row || (json === row.json && !entry.isPatch)) return;
		row.json = json;
		if (entry.isPatch) return applyPatch(row.node, entry);
		if (!entry.call) {
			delete row.card;
			return fill(row.node, renderEntry(this.agent, entry), renderFooter(this.agent, entry));
		}
		const key = `${entry.runId}/${entry.seq}/${entry.call.id}`;
		if (row.card?.key !== key) {
			row.card = new ToolCard(this.agent, key, entry.call);
			fill(row.node, row.card.node);
		}
		row.card.update(entry.call);
	}

	/** @param {TranscriptState} state */
	setState(state) {
		this.state = state;
		for (const row of this.#rows.splice(state.entryCount)) row.node.remove();
	}
}

/**
 * @param {HTMLElement} node the row of a streaming entry
 * @param {Entry} patch
 */
function applyPatch(node, { kind, text, keepCount = 0, blocks = [] }) {
	if (kind === "reasoning") return node.querySelector("pre")?.append(text);
	const container = node.querySelector(".prose");
	while (container && container.childNodes.length > keepCount) container.lastChild?.remove();
	container?.append(...blocks.map(build));
}
