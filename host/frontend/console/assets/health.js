import { board, empty, screen } from "./board.js";
import { h } from "./dom.js";
import { badge, count, dollars, dotted, moment, route, tokens } from "./format.js";

/**
 * An agent's health in a word.
 * @param {Listing} listing
 */
export const healthOf = ({ info }) => (!info ? "stopped" : info.health === "ok" ? "running" : info.health);

/**
 * @param {string} title
 * @param {[name: string, value: Child][]} rows
 */
function section(title, rows) {
	const shown = rows.filter(([, value]) => value);
	return (
		shown.length > 0 &&
		h(
			"section",
			"card",
			h("h2", "", title),
			h(
				"dl",
				"facts",
				shown.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
			),
		)
	);
}

/**
 * @param {Listing} listing
 * @param {Info} info
 */
function report(listing, info) {
	const { today, runsHealth, deliveries } = info;
	const budget = dotted(today.budgetTokens && tokens(today.budgetTokens), today.budgetUsd && dollars(today.budgetUsd));
	return [
		info.problems?.map(({ summary, cause, fix }) =>
			section(`Degraded: ${summary}`, [
				["Cause", h("span", "warning", cause)],
				["Fix", fix.split("\n").map((line) => h("div", "", line))],
			]),
		),
		info.notices?.map((notice) => h("p", "warning", notice)),
		section(listing.label, [
			["State", [badge(healthOf(listing)), ` · started ${moment(info.startedAt)}`]],
			["Folder", listing.folder],
			["Model", [info.model, ...(info.fallbacks ?? [])].map(route).join(", then ")],
			["Permissions", dotted(info.mode, `sandbox ${info.sandbox}`)],
			["Runs", `${runsHealth.running} running, ${runsHealth.queued} queued, ${info.waiting} waiting for you`],
			["Deliveries", `${deliveries.pending} on their way, ${deliveries.failed} failed this week`],
			["Today", dotted(tokens(today.tokens), dollars(today.costUsd), budget && `budget ${budget}`)],
			["Memory", info.memoryHealth && badge(info.memoryHealth.status)],
			["Version", dotted(info.version, `pid ${info.pid}`)],
		]),
		section(
			"Channels",
			Object.entries(info.channels).map(([name, { state, detail, url }]) => [
				name,
				state !== "disabled" && [badge(state), ` ${dotted(url, detail)}`],
			]),
		),
		section(
			"MCP servers",
			(info.mcp ?? []).map(({ name, state, tools, cause }) => [name, [badge(state), ` ${cause ?? count(tools, "tool")}`]]),
		),
	];
}

/**
 * @param {Place} place
 * @returns {View}
 */
export function health({ listing, heading }) {
	const { node, refresh } = board(
		async () => listing(),
		(agent) => (agent?.info ? report(agent, agent.info) : empty(`The agent is stopped. Run \`mono-agent start\` in ${agent?.folder}.`)),
	);
	heading("Health");
	return { node: screen(node), refresh };
}
