import { board, empty, screen, searchBox } from "./board.js";
import { button, h } from "./dom.js";
import { badge, count, dotted, duration, moment, spend } from "./format.js";

const pageSize = 50;

/** @param {Run} run */
export function runFacts(run) {
	const took = run.startedAt && run.completedAt && duration(Date.parse(run.completedAt) - Date.parse(run.startedAt));
	return dotted(
		moment(run.receivedAt),
		[run.channel, run.source].filter(Boolean).join(" "),
		took,
		run.toolCalls && count(run.toolCalls, "tool call"),
		spend(run.usage),
		run.delivery === "failed" && "not delivered",
	);
}

/**
 * @param {Place} place
 * @returns {View}
 */
export function runList({ agent, heading }) {
	let limit = pageSize;
	const search = searchBox("Search runs", (signal) => list.refresh(signal));
	const statuses = ["succeeded", "failed", "interrupted", "cancelled", "running", "queued"].map((value) => h("option", { value }, value));
	const status = h("select", { ariaLabel: "Status", onchange: () => list.refresh() }, h("option", { value: "" }, "Any status"), statuses);
	/** @returns {Promise<void>} */
	const more = () => {
		limit += 2 * pageSize;
		return list.refresh();
	};
	const list = board(
		/** @returns {Promise<Run[]>} */
		(signal) => agent.get("runs", { search: search.value, status: status.value, limit: String(limit) }, signal),
		(runs) => [
			!runs.length && empty(search.value || status.value ? "No run matches." : "The agent has not run yet."),
			runs.map((run) =>
				h(
					"a",
					{ className: "item", href: agent.link("runs", run.id) },
					h("span", "name", run.preview || "(no text)"),
					badge(run.status),
					h("span", "muted", runFacts(run)),
				),
			),
			runs.length >= limit && button("Show more", more, { name: "more" }),
		],
	);
	heading("Runs");
	return { node: screen(h("div", "row", search, status), list.node), refresh: () => (search.value ? undefined : list.refresh()) };
}
