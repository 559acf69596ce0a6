import { newId } from "./api.js";
import { board, empty, screen } from "./board.js";
import { button, h } from "./dom.js";
import { badge, count, dotted, moment, oneLine } from "./format.js";

/**
 * @param {Place} place
 * @returns {View}
 */
export function cronBoard({ agent, heading }) {
	/** @param {CronTick} tick */
	function tickRow({ at, ticks, manual, outcome, error, runId }) {
		const content = [
			h("span", "name", dotted(moment(at), manual && "by hand", ticks > 1 && count(ticks, "tick"), oneLine(error ?? ""))),
			badge(outcome),
		];
		return runId ? h("a", { className: "item", href: agent.link("runs", runId) }, content) : h("div", "item", content);
	}

	/**
	 * @param {CronJob} job
	 * @param {CronTick[]} ticks
	 * @returns {HTMLElement}
	 */
	function jobCard(job, ticks) {
		const runNow = () => agent.post("cron/run", { job: job.id, runId: newId() }).then(() => refresh());
		const toggle = () => agent.post("cron/enabled", { job: job.id, enabled: !job.enabled }).then(() => refresh());
		return h(
			"section",
			"card",
			h(
				"div",
				"row",
				h("h2", "", job.id),
				job.enabled ? badge("ok", "on") : badge("off"),
				h(
					"span",
					"actions",
					button("Run now", runNow, { name: `run ${job.id}` }),
					button(job.enabled ? "Turn off" : "Turn on", toggle, { name: `toggle ${job.id}` }),
				),
			),
			h(
				"p",
				"muted",
				h("code", "", job.expression),
				` · ${dotted(job.timezone, job.nextRun && `next ${moment(job.nextRun)}`, job.notifyTo && `posts to ${job.notifyTo}`)}`,
			),
			h("p", "", job.prompt),
			job.warning && h("p", "warning", job.warning),
			ticks.map(tickRow),
		);
	}

	const { node, refresh } = board(
		/** @returns {Promise<CronBoard>} */
		() => agent.get("cron"),
		({ scheduling, jobs, history }) =>
			jobs?.length
				? [
						!scheduling && h("p", "warning", "Nothing fires these jobs now: the agent is stopped, or runs without its channels."),
						jobs.map((job) => jobCard(job, history[job.id] ?? [])),
					]
				: empty("This agent has no scheduled jobs. `mono-agent docs cron` says how to add one."),
	);
	heading("Cron");
	return { node: screen(node), refresh };
}
