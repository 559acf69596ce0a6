import { board, empty, screen } from "./board.js";
import { button, h } from "./dom.js";
import { badge, dotted, moment, oneLine } from "./format.js";

const pageSize = 50;

/** @param {Task} task */
const facts = (task) => h("span", "muted", dotted(task.kind, moment(task.createdAt), task.summary));

/**
 * Background jobs, and the other tasks that outlast a run.
 * @param {Place} place
 * @returns {View}
 */
export function jobList({ agent, heading }) {
	let limit = pageSize;
	/** @returns {Promise<void>} */
	const more = () => {
		limit += 2 * pageSize;
		return refresh();
	};
	const { node, refresh } = board(
		/** @returns {Promise<Task[]>} */
		() => agent.get("tasks", { limit: String(limit) }),
		(tasks) => [
			!tasks.length && empty("Background jobs, monitors, goals and plans show here. Ask the agent to run something in the background."),
			tasks.map((task) =>
				h("a", { className: "item", href: agent.link("jobs", task.id) }, h("span", "name", task.title), badge(task.state), facts(task)),
			),
			tasks.length >= limit && button("Show more", more, { name: "more" }),
		],
	);
	heading("Jobs");
	return { node: screen(node), refresh };
}

/**
 * @param {Place} place
 * @param {string} id
 * @returns {View}
 */
export function jobDetail({ agent, heading }, id) {
	const path = `tasks/${encodeURIComponent(id)}`;
	const { node, refresh } = board(
		/** @returns {Promise<Task & { text?: string, detail?: { command?: string } }>} */
		() => agent.get(path),
		(task, again) => {
			heading(oneLine(task.title, 80), task.runId && h("a", { href: agent.link("runs", task.runId) }, "Its run"));
			const cancel = !task.endedAt && button(`Cancel the ${task.kind}`, () => agent.post(`${path}/cancel`).then(again), { name: "cancel" });
			return [
				h("p", "row", badge(task.state), facts(task), cancel),
				task.detail?.command && h("pre", "output", `$ ${task.detail.command}`),
				task.text ? h("pre", "output whole", task.text) : empty("There is no output yet."),
			];
		},
	);
	heading("Job");
	return { node: screen(node), refresh };
}
