import { board, screen } from "./board.js";
import { button, h } from "./dom.js";
import { picturesOf, replyFile } from "./files.js";
import { badge, dotted, duration, oneLine } from "./format.js";
import { prose } from "./markup.js";
import { runFacts } from "./runs.js";
import { getStepLabel } from "./steps.js";
import { argumentList, verdict } from "./tool.js";

/**
 * What one event adds to its step's detail.
 * @param {import("./api.js").Agent} agent
 * @param {AgentEvent} e
 * @returns {Child}
 */
function detail(agent, e) {
	/** @param {string} [text] */
	const output = (text) => text && h("pre", "output", text);
	switch (e.type) {
		case "run.accepted":
			return [
				output(e.data.request.text),
				e.data.request.parent && h("a", { href: agent.link("runs", e.data.request.parent.runId) }, "The run that started this one"),
			];
		case "user.said":
			return [(e.data.steeredBy || e.data.host) && output(e.data.text), picturesOf(agent, e)];
		case "model.replied":
			return [
				output(e.data.message.reasoning),
				prose(e.blocks),
				e.data.message.toolCalls?.map((call) => h("p", "muted", `Calls ${call.name}`)),
			];
		case "model.failed":
			return output(e.data.error);
		case "approval.asked":
			return [h("p", "muted", `Asked a person: ${e.data.why}`), e.data.subagent && argumentList(e.fields)];
		case "approval.settled":
			return h("p", "muted", verdict(e.data));
		case "tool.started":
			return e.data.decision && h("p", "muted", `Let through: ${e.data.decision}`);
		case "tool.finished":
			return [badge(e.data.outcome), output(e.data.text), picturesOf(agent, e)];
		case "subagent.started":
			return h("a", { href: agent.link("runs", e.data.runId) }, "Open its run");
		case "run.finished":
			return [output(e.data.error), prose(e.blocks), e.data.files?.map((file) => replyFile(agent, e.runId, file))];
		default:
			return output(JSON.stringify(e.data, null, 2));
	}
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {Step[]} steps
 * @param {number} now
 * @param {Set<number>} opened the steps whose detail is showing, which outlasts a redraw
 */
function waterfall(agent, steps, now, opened) {
	const origin = steps[0] ? Date.parse(steps[0].start) : now;
	const events = steps.flatMap((step) => step.events);
	const length = Math.max((now || Date.parse(events.findLast((e) => e.type === "run.finished")?.at ?? "")) - origin, 1);
	/**
	 * @param {string} kind
	 * @param {number} from
	 * @param {number} to
	 */
	const bar = (kind, from, to) => {
		/** @param {number} ms */
		const share = (ms) => `${(100 * Math.min(Math.max(ms, 0), length)) / length}%`;
		const node = h("span", kind);
		Object.assign(node.style, { left: share(from - origin), width: share(to - from) });
		return node;
	};
	const rows = steps.map((step, i) => {
		const start = Date.parse(step.start);
		const end = step.end ? Date.parse(step.end) : now;
		const work = step.work ? Date.parse(step.work) : end;
		const { name, text, tone } = getStepLabel(step);
		const took = dotted(work - start >= 1000 && `waited ${duration(work - start)}`, end > work && duration(end - work));
		const track = h("span", "track", work > start && bar("wait", start, work), bar(`work ${tone}`, work, end));
		const body = h("div", "body");
		const row = h(
			"details",
			{ className: "step", open: opened.has(i) },
			h("summary", { id: `step-${i}` }, h("span", "name", h("b", "", name), ` ${text}`), track, h("span", "took", took)),
			body,
		);
		row.ontoggle = () => {
			opened[row.open ? "add" : "delete"](i);
			if (row.open && !body.firstChild)
				body.append(
					h(
						"div",
						"",
						argumentList(step.call?.fields),
						step.events.map((e) => detail(agent, e)),
					),
				);
		};
		return row;
	});
	return h("div", "waterfall", h("div", "axis", h("span"), h("span", "scale", h("span", "", "0"), h("span", "", duration(length)))), rows);
}

/**
 * @param {Place} place
 * @param {string} id
 * @returns {View}
 */
export function replay({ agent, heading }, id) {
	/** @type {Set<number>} */
	const opened = new Set();
	const path = `runs/${encodeURIComponent(id)}`;
	const { node, refresh } = board(
		/** @returns {Promise<{ run: Run, steps: Step[] }>} */
		() => agent.get(path),
		({ run, steps }, again) => {
			const live = !run.completedAt;
			heading(oneLine(run.preview, 80) || "Run", h("a", { href: agent.link("chat", run.baseConversationId) }, "Conversation"));
			const cancel = live && button("Cancel the run", () => agent.post(`${path}/cancel`).then(again), { name: "cancel" });
			return [
				h("p", "row", badge(run.status), h("span", "muted", runFacts(run)), cancel),
				waterfall(agent, steps, live ? Date.now() : 0, opened),
				h("p", "muted", "In a terminal: ", h("code", "", `mono-agent runs show ${run.id.slice(0, 8)}`)),
			];
		},
	);
	heading("Run");
	return { node: screen(node), refresh };
}
