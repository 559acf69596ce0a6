// Labels the steps that the server computes with host/transcript.
import { dotted, oneLine, route, spend, words } from "./format.js";
import { formatSummary } from "./tool.js";

/**
 * @param {AgentEvent} e
 * @returns {[name: string, detail: string, tone?: "model" | "bad" | "idle"]}
 */
function describe(e) {
	switch (e.type) {
		case "run.accepted":
			return ["Request", e.data.request.text];
		case "user.said":
			return [e.data.host ? "Host's note" : "Steer", e.data.text];
		case "model.replied":
			return ["Model", dotted(route(e.data.route), spend(e.data.usage)), "model"];
		case "model.consulted":
			return ["Model", dotted(e.data.purpose, route(e.data.route), spend(e.data.usage)), "model"];
		case "model.failed":
			return ["Model failed", dotted(e.data.route, words(e.data.kind)), "bad"];
		case "model.delegated":
			return ["Handed over", e.data.route];
		case "run.resumed":
			return ["Resumed", "after a restart"];
		case "run.finished":
			return ["End", dotted(e.data.status, words(e.data.failureKind ?? "")), e.data.status === "succeeded" ? "idle" : "bad"];
		case "warning":
			return ["Warning", e.data.text, "bad"];
		case "subagent.started":
			return ["Subagent", dotted(e.data.agent, e.data.description)];
		case "task.changed":
			return [e.data.task.kind, dotted(words(e.data.task.state), e.data.task.title)];
		case "delivery.ended":
			return ["Delivery", e.data.delivery, e.data.delivery === "failed" ? "bad" : "idle"];
		case "conversation.titled":
			return ["Title", e.data.title];
		default:
			return [e.type.replace(".", " "), ""];
	}
}

/** @param {Step} step */
export function getStepLabel({ call, events }) {
	if (call) {
		const failed = events.some((e) => e.type === "tool.finished" && e.data.outcome !== "ok");
		return { name: call.name, text: formatSummary(call.summary), tone: failed ? "bad" : "tool" };
	}
	const [name, text, tone = "idle"] = describe(events.findLast((e) => e.type === "task.changed") ?? events[0]);
	return { name, text: oneLine(text), tone };
}
