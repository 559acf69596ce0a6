// The cards of the approvals and questions that wait for a person, from every conversation of the agent.
import { attempt, button, fill, h, toast } from "./dom.js";
import { dotted, moment, oneLine, visible } from "./format.js";
import { argumentList } from "./tool.js";

/** A card that has just appeared or moved takes no click, which was meant for what was there before. */
const guardMs = 600;

export class Prompts {
	node = h("div", { className: "prompts column", role: "region", ariaLabel: "Waiting for you", ariaLive: "polite" });
	/** @type {Map<string, HTMLElement>} */
	#open = new Map();
	/** @type {Map<string, HTMLElement>} Cards outlast a lost connection, so that a half-filled form does too. */
	#made = new Map();
	#guard = 0;

	/** @param {() => void} onSettled called when the card that had the focus is gone */
	constructor(onSettled) {
		this.onSettled = onSettled;
		/** @param {Event} early */
		const swallow = (early) => {
			if (!this.node.ariaBusy || !(early.target instanceof HTMLButtonElement)) return;
			early.preventDefault();
			early.stopPropagation();
		};
		this.node.addEventListener("click", swallow, { capture: true });
	}

	/**
	 * @param {import("./api.js").Agent} agent
	 * @param {Asked[]} waiting
	 */
	show(agent, waiting) {
		const hadFocus = this.node.contains(document.activeElement);
		const before = [...this.#open.keys()].join();
		for (const [id, card] of this.#open) {
			if (waiting.some((asked) => asked.data.id === id)) continue;
			card.remove();
			this.#open.delete(id);
		}
		for (const asked of waiting.filter(({ data }) => !this.#open.has(data.id))) {
			const card = this.#made.get(asked.data.id) ?? (asked.type === "form.asked" ? formCard(agent, asked) : approvalCard(agent, asked));
			this.#made.set(asked.data.id, card);
			this.#open.set(asked.data.id, card);
			this.node.append(card);
		}
		if ([...this.#open.keys()].join() === before) return;
		this.node.ariaBusy = "true";
		clearTimeout(this.#guard);
		this.#guard = setTimeout(() => Object.assign(this.node, { ariaBusy: null }), guardMs);
		if (hadFocus && !this.node.contains(document.activeElement)) this.onSettled();
	}

	/** The focus goes to the card, and not to a button that the next key would press. */
	focus() {
		const [first] = this.#open.values();
		if (first) first.focus();
		else toast("Nothing is waiting for you.");
	}
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {Asked} asked
 * @param {string} title
 * @param {Child} body
 * @param {Child} controls
 */
function card(agent, asked, title, body, controls) {
	const source =
		asked.type === "approval.asked"
			? dotted(asked.data.subagent, asked.data.channel, oneLine(visible(asked.data.request), 60))
			: asked.conversationId.split(":")[0];
	const content = h("div", "body", body);
	// A phone shows no scroll bar, and the dangerous part of a command may be its last line.
	const more = h("p", { className: "warning", hidden: true }, "There is more below. Scroll to read all of it.");
	content.onscroll = () => Object.assign(more, { hidden: content.scrollHeight - content.scrollTop - content.clientHeight < 24 });
	new ResizeObserver(() => content.dispatchEvent(new Event("scroll"))).observe(content);
	const origin = h(
		"p",
		"muted",
		h("a", { href: agent.link("chat", asked.conversationId) }, source),
		` · waits until ${moment(asked.data.expiresAt)}`,
	);
	return h(
		"form",
		{ className: "prompt", tabIndex: -1, ariaLabel: title },
		h("h2", "", title),
		origin,
		content,
		more,
		h("div", "controls", controls),
	);
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {EventOf<"approval.asked">} asked
 */
function approvalCard(agent, asked) {
	const { id, call, why, grants = [], plan, channel } = asked.data;
	const reason = h("input", {
		placeholder: plan ? "What should change?" : "Reason for rejecting (optional)",
		ariaLabel: "Reason",
		maxLength: 2000,
	});
	/** @param {string} choice */
	const decide = (choice) => agent.post(`runs/${asked.runId}/approvals`, { id, choice, reason: choice === "reject" ? reason.value : "" });
	const controls = [
		reason,
		button(plan ? "Send back" : "Reject", () => decide("reject")),
		button(plan ? "Accept the plan" : "Allow once", () => decide("once"), "primary"),
		grants.length > 0 && [
			button("Allow in this conversation", () => decide("conversation")),
			button("Always allow", () => decide("always")),
		],
	];
	const lasting = grants.length > 0 && h("p", "muted", "A lasting answer stores ", h("code", "", visible(grants.join(", "))));
	// Rendered Markdown would hide link definitions and titles, which the run that carries a plan out reads.
	const form = plan
		? card(agent, asked, `Plan: ${visible(plan.title)}`, h("p", "prose", visible(plan.document)), controls)
		: card(
				agent,
				asked,
				`${channel === "app" ? "An app wants to call" : "Allow"} ${visible(call.name)}${channel === "app" ? "" : "?"}`,
				[argumentList(asked.fields), h("p", "muted", why), lasting],
				controls,
			);
	form.onsubmit = (enter) => {
		enter.preventDefault();
		if (reason.value.trim()) attempt(() => decide("reject"));
	};
	return form;
}

/**
 * @param {Question} question
 * @param {number} index
 */
function questionFields({ header, question, options = [], multiSelect }, index) {
	const boxes = options.map(({ label }) => h("input", { type: multiSelect ? "checkbox" : "radio", name: `q${index}`, value: label }));
	const typed = h("input", {
		placeholder: options.length ? "Or your own answer" : "Your answer",
		ariaLabel: `Your own answer: ${header}`,
		maxLength: 4000,
	});
	for (const box of multiSelect ? [] : boxes) {
		box.onchange = () => Object.assign(typed, { value: "" });
		typed.addEventListener("input", () => Object.assign(box, { checked: false }));
	}
	const choices = options.map(({ label, description }, i) =>
		h("label", "", boxes[i], h("span", "", label, description && h("span", "muted", ` · ${description}`))),
	);
	return {
		node: h("fieldset", "", h("legend", "", h("span", "chip", header), question), choices, typed),
		first: boxes[0] ?? typed,
		answer: () => [...boxes.filter((box) => box.checked).map((box) => box.value), typed.value.trim()].filter(Boolean),
	};
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {EventOf<"form.asked">} asked
 */
function formCard(agent, asked) {
	const { id, form } = asked.data;
	const questions = form.questions.map(questionFields);
	const path = `runs/${asked.runId}/answers`;
	const problem = h("span", { className: "failure", role: "alert" });
	const controls = [problem, h("button", "primary", "Answer"), button("Decline", () => agent.post(path, { id, answered: false }))];
	const node = card(
		agent,
		asked,
		"The agent asks",
		[form.message && h("p", "", form.message), questions.map((question) => question.node)],
		controls,
	);
	node.onsubmit = (submit) => {
		submit.preventDefault();
		const blank = questions.find((question) => !question.answer().length);
		fill(problem, blank && "Each question needs an answer.");
		if (blank) blank.first.focus();
		else attempt(() => agent.post(path, { id, answered: true, answers: questions.map((question) => question.answer()) }));
	};
	return node;
}
