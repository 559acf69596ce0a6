import { Composer } from "./composer.js";
import { attempt, button, changes, dialog, fill, h, hasKeyboard, redraw, withCode } from "./dom.js";
import { oneLine, route } from "./format.js";
import { outbox, send, unsent, withdraw } from "./outbox.js";
import { bubble, Transcript } from "./transcript.js";

export const usualTurns = 30;

/** @param {string} [answer] */
const isQuiet = (answer = "") => /(^|\n)[ \t]*NOTHING_TO_REPORT$/i.test(answer.trimEnd());

/** @implements {View} */
export class Chat {
	#closing = new AbortController();
	#top = h("div", "earlier");
	#pending = h("div", "transcript pending");
	#pendingChanged = changes();
	#headingChanged = changes();
	#announcer = h("div", { className: "unseen", role: "status" });
	#turns = usualTurns;
	#title = "";
	#firstMessage = "";
	#origin = "web";
	#caughtUp = false;
	#lastSeq = 0;
	/** How far from the end the view is held as the page grows, or null while a person reads further up. */
	#held = /** @type {number | null} */ (0);

	/**
	 * @param {Place} place
	 * @param {string} id
	 */
	constructor(place, id) {
		const { agent } = place;
		this.place = place;
		this.id = id;
		this.transcript = new Transcript(agent);
		this.column = h("div", "column", this.#top, this.transcript.node, this.#pending, this.#announcer);
		this.node = h("div", { className: "scroller chat", tabIndex: 0, role: "region", ariaLabel: "Conversation" }, this.column);
		this.composer = new Composer(`${agent.id}/${id}`, {
			skills: () => place.listing()?.info?.skills ?? [],
			stop: () => agent.post(`runs/${this.transcript.state.runId}/cancel`),
			send: (text, files, steer) => {
				send({ agent: agent.id, conversation: id, text, steer }, files);
				this.#held = 0;
				this.#hold();
			},
		});
		this.hint = h("p", "hint");
		this.footer = h("div", "column", this.composer.node, this.hint);
		this.#listen();
		this.#update();
	}

	#listen() {
		const { signal } = this.#closing;
		outbox.addEventListener("change", () => this.#update(), { signal });
		addEventListener("suggestion", (e) => e instanceof CustomEvent && this.composer.add(e.detail), { signal });
		addEventListener("dragover", (drag) => drag.dataTransfer?.types.includes("Files") && drag.preventDefault(), { signal });
		/** @param {DragEvent} drop */
		const dropped = (drop) => {
			if (!drop.dataTransfer?.files.length) return;
			drop.preventDefault();
			this.composer.attach([...drop.dataTransfer.files]);
		};
		addEventListener("drop", dropped, { signal });

		let lastTop = 0;
		this.node.onscroll = () => {
			if (!this.#caughtUp) return;
			if (this.#fromEnd() < 4) this.#held = 0;
			else if (this.node.scrollTop < lastTop || this.#held) this.#held = null;
			lastTop = this.node.scrollTop;
		};
		// Opening a card must not scroll it away.
		this.column.onclick = (click) => {
			if (click.target instanceof Element && click.target.closest("summary") && !this.transcript.state.runId) this.#held = null;
		};
		const growth = new ResizeObserver(() => this.#hold());
		growth.observe(this.column);
		growth.observe(this.node);
		signal.addEventListener("abort", () => growth.disconnect());
	}

	#fromEnd() {
		return this.node.scrollHeight - this.node.scrollTop - this.node.clientHeight;
	}

	#hold() {
		if (this.#held !== null) this.node.scrollTop += this.#fromEnd() - this.#held;
	}

	focus() {
		if (hasKeyboard()) this.composer.input.focus();
	}

	close() {
		this.#closing.abort();
	}

	/** @param {Line} line */
	take({ opening, event, entry, state, agent }) {
		if (opening) this.#begin(opening);
		if (entry) this.transcript.setEntry(entry);
		if (state) this.transcript.setState(state);
		if (event) this.#apply(event);
		if (agent && !this.#caughtUp) {
			this.#caughtUp = true;
			this.#hold();
		}
		if (this.#caughtUp && !entry && !event) this.#update();
	}

	/** @param {NonNullable<Line["opening"]>} opening */
	#begin({ title, earlier }) {
		const old = this.transcript.node;
		this.transcript = new Transcript(this.place.agent);
		old.replaceWith(this.transcript.node);
		this.#title = title;
		this.#firstMessage = "";
		this.#lastSeq = 0;
		const showEarlier = () => {
			this.#held = this.#fromEnd();
			this.#caughtUp = false;
			this.#turns *= 3;
			this.node.focus();
			this.place.reopen(this.#turns);
		};
		fill(this.#top, earlier && button("Show earlier messages", showEarlier));
	}

	/** @param {AgentEvent} e */
	#apply(e) {
		const isResent = e.seq && e.seq <= this.#lastSeq;
		this.#lastSeq = Math.max(e.seq ?? 0, this.#lastSeq);
		if (e.type === "conversation.titled") this.#title = e.data.title;
		if (e.type === "run.accepted") {
			this.#firstMessage ||= oneLine(e.data.request.text, 80);
			if (["telegram", "slack"].includes(e.data.request.channel)) this.#origin = e.data.request.channel;
			withdraw(e.runId);
		}
		if (!this.#caughtUp || isResent) return;
		if (e.type === "run.finished" && !isQuiet(e.data.text)) this.#announcer.textContent = oneLine(e.data.text ?? e.data.status, 500);
		this.place.changed();
	}

	#update() {
		const { agent } = this.place;
		const { queued, runId } = this.transcript.state;
		const mine = unsent().filter((message) => message.agent === agent.id && message.conversation === this.id);
		const isNew = this.#caughtUp && !this.#firstMessage && !mine.length;
		this.composer.setBusy(Boolean(runId));
		this.hint.textContent = this.#origin === "web" ? "" : `What is said here joins this history, and is not posted to ${this.#origin}.`;
		if (this.#headingChanged([this.#title, this.#firstMessage, isNew])) {
			this.place.heading(
				this.#title || this.#firstMessage || (isNew ? "New chat" : ""),
				this.#firstMessage && button("Rename", () => this.#rename(), "quiet"),
			);
		}
		if (!this.#pendingChanged([queued, mine, runId, isNew])) return;
		redraw(
			this.#pending,
			isNew && this.#welcome(),
			runId && h("p", "working", "Working"),
			queued.map(({ id, text, steer }) =>
				bubble(oneLine(text, 500), [
					steer ? "Joins the run at its next step" : "Queued",
					button("Cancel", () => agent.post(`runs/${id}/cancel`), { className: "quiet", name: id }),
				]),
			),
			mine.map(({ id, text, held, failure }) =>
				bubble(oneLine(text, 500), [
					h(
						"span",
						failure ? "failure" : "",
						withCode(failure ? `Not sent. ${failure}` : held ? "Kept here, and sent when the agent is back" : "Sending…"),
					),
					(failure || held) && button("Edit", () => this.composer.add(text, withdraw(id)), { className: "quiet", name: id }),
				]),
			),
		);
	}

	#welcome() {
		const listing = this.place.listing();
		return h("div", "welcome", h("h2", "", listing?.label), h("p", "muted", listing?.info ? route(listing.info.model) : listing?.folder));
	}

	#rename() {
		const input = h("input", { value: this.#title || this.#firstMessage, maxLength: 80, ariaLabel: "Title" });
		const form = h("form", "row", input, h("button", "primary", "Save"));
		const box = dialog("Rename the conversation", h("p", "muted", "Leave it empty to let the agent name it."), form);
		input.select();
		form.onsubmit = (submit) => {
			submit.preventDefault();
			box.close();
			attempt(() => this.place.agent.post("title", { conversation: this.id, title: input.value }));
		};
	}
}
