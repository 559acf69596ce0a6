import { appFrame } from "./app.js";
import { fill, h } from "./dom.js";
import { picturesOf } from "./files.js";
import { badge, dotted, duration, oneLine, visible } from "./format.js";

/** @type {Record<string, string>} */
const verdicts = {
	once: "Allowed once",
	conversation: "Allowed for this conversation",
	always: "Always allowed",
	reject: "Rejected",
	timeout: "Nobody answered in time",
	cancelled: "Cancelled before anyone answered",
};

/** @param {Facts["approval.settled"]} settled */
export const verdict = ({ choice, by, reason }) => dotted(verdicts[choice] ?? choice, by && `in ${by}`, reason);

/** @param {string} [summary] */
export const formatSummary = (summary = "") => oneLine(visible(summary));

/**
 * Every argument, whole.
 * @param {Field[]} [fields]
 */
export function argumentList(fields = []) {
	/** @type {Record<string, string>} */
	const tones = { old_string: "removed", new_string: "added" };
	return h(
		"dl",
		"fields",
		fields.map(({ name, text }) => [
			h("dt", "", visible(name)),
			h("dd", "", h("pre", Object.hasOwn(tones, name) ? tones[name] : "", visible(text))),
		]),
	);
}

/** @param {Field[]} [fields] the arguments of a call to Todo */
function todoList(fields = []) {
	/** @type {Record<string, string>} */
	const marks = { pending: "☐", in_progress: "▸", done: "☑" };
	try {
		/** @type {{ text: string, status: string }[]} */
		const items = JSON.parse(fields.find(({ name }) => name === "items")?.text ?? "");
		return h(
			"div",
			"todo",
			items.map(({ text, status }) => h("div", status === "done" ? "muted" : "", `${marks[status]} ${text}`)),
		);
	} catch {
		return ""; // the card still has the arguments as they were written
	}
}

/** Renders one call. It is updated in place, which preserves its open state, its focus and its MCP App. */
export class ToolCard {
	#state = h("span", "state");
	#notes = h("div");
	#output = h("div");
	#hasResult = false;

	/**
	 * @param {import("./api.js").Agent} agent
	 * @param {string} key identifies the call within the transcript
	 * @param {Call} call
	 */
	constructor(agent, key, { name, summary, fields }) {
		this.agent = agent;
		this.key = key;
		const heading = h("summary", "", h("b", "", name), h("code", "gist", formatSummary(summary)), this.#state);
		this.node = h("div", "tool", h("details", "", heading, h("div", "body", argumentList(fields), this.#notes, this.#output)));
	}

	/** @param {Call} call */
	update({ name, fields, running, waiting, progress = "", subagents = [], approvals = [], result }) {
		const state = result?.data.outcome ?? (waiting ? "waiting for you" : running ? "working" : "queued");
		const detail = result ? result.data.durationMs > 0 && duration(result.data.durationMs) : !waiting && oneLine(progress, 40);
		fill(this.#state, detail && h("span", "muted", detail), badge(state));
		const notes = [
			...subagents.map(({ runId, agent, description }) =>
				h("a", { href: this.agent.link("runs", runId) }, dotted(`Subagent ${agent}`, description)),
			),
			...approvals.map((approval) => dotted(approval.name, formatSummary(approval.summary), verdict(approval))),
		];
		fill(
			this.#notes,
			notes.map((content) => h("p", "muted", content)),
		);
		if (!result || this.#hasResult) return;
		// A result without seq is inferred, so a recorded one can still replace it.
		this.#hasResult = Boolean(result.seq);
		fill(this.#output, result.data.text && h("pre", "output", result.data.text), h("div", "", picturesOf(this.agent, result)));
		if (!result.seq) return;
		if (name === "Todo" && state === "ok") this.node.append(todoList(fields));
		if (result.data.app) this.node.append(appFrame(this.agent, result));
	}
}
