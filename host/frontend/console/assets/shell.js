// The frame around every screen: it routes, keeps the agent's stream open, and asks after the agents' health.
import { Agent, isPassing, listAgents } from "./api.js";
import { empty, screen } from "./board.js";
import { Chat, usualTurns } from "./chat.js";
import { cronBoard } from "./cron.js";
import { button, fill, h, reason, redraw, toasts, withCode } from "./dom.js";
import { health } from "./health.js";
import { jobDetail, jobList } from "./jobs.js";
import { flush } from "./outbox.js";
import { Prompts } from "./prompts.js";
import { replay } from "./replay.js";
import { runList } from "./runs.js";
import { hostName, newChat, Sidebar, showKeys } from "./sidebar.js";
import { follow } from "./stream.js";

const pollMs = 3000;

/**
 * @param {Place} place
 * @param {string} name
 * @param {string} id
 * @returns {View}
 */
function viewOf(place, name, id) {
	switch (name) {
		case "runs":
			return id ? replay(place, id) : runList(place);
		case "jobs":
			return id ? jobDetail(place, id) : jobList(place);
		case "cron":
			return cronBoard(place);
		case "health":
			return health(place);
		default:
			return new Chat(place, id);
	}
}

/** @returns {string[]} */
function addressParts() {
	try {
		return location.hash.split("/").slice(1).map(decodeURIComponent);
	} catch {
		return [];
	}
}

export class Shell {
	#closing = new AbortController();
	#sidebar = new Sidebar();
	#prompts = new Prompts(() => this.#focusView());
	#title = h("h1");
	#owner = h("span", "owner muted");
	#actions = h("span", "actions");
	#banner = h("p", { className: "banner", role: "status" });
	#pane = h("div", "pane");
	#footer = h("footer");
	#menu = button("☰", () => this.#openDrawer(true), { className: "quiet menu", ariaLabel: "Menu", ariaExpanded: "false" });
	#main = h(
		"main",
		"",
		h("header", "", this.#menu, h("div", "titles", this.#title, this.#owner), this.#actions),
		this.#banner,
		this.#pane,
		this.#prompts.node,
		this.#footer,
	);
	/** @type {View | undefined} */
	#view;
	/** @type {Agent | undefined} */
	#agent;
	#endStream = () => {};
	#polling = false;
	#pollAgain = false;

	/** @param {Listing[]} listings */
	constructor(listings) {
		this.listings = listings;
		const scrim = h("div", { className: "scrim", onclick: () => this.#openDrawer(false) });
		fill(
			document.body,
			button("Skip to the content", () => this.#focusView(), "skip"),
			this.#sidebar.node,
			scrim,
			this.#main,
			toasts,
		);
		const { signal } = this.#closing;
		addEventListener("hashchange", () => this.#route(), { signal });
		addEventListener("keydown", (key) => this.#pressed(key), { signal });
		document.addEventListener("visibilitychange", () => this.#poll(), { signal });
		matchMedia("(max-width: 760px)").addEventListener("change", () => this.#openDrawer(false), { signal });
		this.#sidebar.node.addEventListener(
			"click",
			({ target }) => target instanceof Element && target.closest("a") && this.#openDrawer(false),
		);
		const timer = setInterval(() => this.#poll(), pollMs);
		signal.addEventListener("abort", () => clearInterval(timer));
		this.#route();
		flush();
	}

	close() {
		this.#closing.abort();
		this.#endStream();
		this.#view?.close?.();
	}

	#listing() {
		return this.listings.find(({ id }) => id === this.#agent?.id);
	}

	/** @param {boolean} open */
	#openDrawer(open) {
		const wanted = open && this.#menu.checkVisibility();
		const closes = this.#main.inert && !wanted;
		document.body.classList.toggle("drawer", wanted);
		this.#menu.ariaExpanded = String(wanted);
		this.#main.inert = wanted;
		if (wanted) this.#sidebar.node.querySelector("a")?.focus();
		if (closes) this.#menu.focus();
	}

	#focusView() {
		this.#view?.node.focus();
		this.#view?.focus?.();
	}

	/** @param {KeyboardEvent} key */
	#pressed(key) {
		if (key.key === "Escape") this.#openDrawer(false);
		if (!(key.ctrlKey || key.metaKey) || key.altKey || document.querySelector("dialog")) return;
		if (key.key === "k") {
			this.#openDrawer(true);
			this.#sidebar.search.select();
			this.#sidebar.search.focus();
		} else if (key.key === ".") this.#prompts.focus();
		else if (key.key === "/") showKeys();
		else if (key.key.toLowerCase() === "o" && key.shiftKey && this.#agent) location.assign(newChat(this.#agent));
		else return;
		key.preventDefault();
	}

	/** An address that lacks an agent or a conversation gets the one that was open last. */
	#route() {
		const [agentId, name = "chat", id = ""] = addressParts();
		const known = [agentId, localStorage.getItem("agent")].map((wanted) => this.listings.find((listing) => listing.id === wanted));
		const listing = known.find(Boolean) ?? this.listings.find(({ info }) => info) ?? this.listings[0];
		if (!listing)
			return this.#show({
				node: screen(empty("No agent has run on this machine yet. Run `mono-agent start` in an agent's folder, and it appears here.")),
			});
		const agent = new Agent(listing.id);
		const isChat = !["runs", "jobs", "cron", "health"].includes(name);
		if (listing.id !== agentId || (isChat && !id)) {
			history.replaceState(null, "", localStorage.getItem(`chat/${agent.id}`) ?? newChat(agent));
			return void this.#route();
		}
		localStorage.setItem("agent", agent.id);
		if (isChat) localStorage.setItem(`chat/${agent.id}`, agent.link("chat", id));
		if (agent.id !== this.#agent?.id) this.#prompts.show(agent, []);
		this.#agent = agent;
		const conversation = isChat ? id : "";
		this.#sidebar.goTo(agent, name, conversation);
		this.#sidebar.show(this.listings);
		this.#show(viewOf(this.#place(agent, conversation), name, id));
		this.#stream(agent, conversation, usualTurns);
	}

	/**
	 * @param {Agent} agent
	 * @param {string} conversation
	 * @returns {Place}
	 */
	#place(agent, conversation) {
		return {
			agent,
			listing: () => this.#listing(),
			reopen: (turns) => this.#stream(agent, conversation, turns),
			changed: () => this.#poll(),
			heading: (title, ...actions) => {
				if (agent !== this.#agent) return; // a slow answer to a screen that was left
				this.#title.textContent = title;
				redraw(this.#actions, actions);
				this.#nameTab();
			},
		};
	}

	/** @param {View} view */
	#show(view) {
		this.#view?.close?.();
		this.#view = view;
		fill(this.#pane, view.node);
		fill(this.#footer, view.footer);
		fill(this.#banner);
		this.#openDrawer(false);
		this.#focusView();
		view.refresh?.();
	}

	/**
	 * @param {Agent} agent
	 * @param {string} conversation
	 * @param {number} turns
	 */
	#stream(agent, conversation, turns) {
		let state = "";
		/** @param {string} next */
		const announce = (next) => {
			if (next !== state) fill(this.#banner, withCode(next));
			if (state && !next) this.#poll();
			state = next;
		};
		/** @param {Line} line */
		const take = (line) => {
			this.#view?.take?.(line);
			if (line.waiting) this.#prompts.show(agent, line.waiting);
			if (line.agent)
				announce(line.agent === "running" ? "" : `The agent is stopped. Run \`mono-agent start\` in ${this.#listing()?.folder}.`);
			else if (line.waiting) this.#poll();
		};
		this.#endStream();
		this.#endStream = follow(agent, { conversation, turns: String(turns) }, take, (error) =>
			announce(isPassing(error) ? "The connection is lost. Trying again…" : reason(error)),
		);
	}

	#nameTab() {
		const waiting = this.listings.reduce((sum, { info }) => sum + (info?.waiting ?? 0), 0);
		this.#owner.textContent = `${this.#listing()?.label ?? "mono-agent"} on ${hostName}`;
		document.title = [waiting && `(${waiting})`, this.#title.textContent && `${this.#title.textContent} ·`, this.#owner.textContent]
			.filter(Boolean)
			.join(" ");
	}

	/** Polls that are asked for during one become a single further one. */
	async #poll() {
		this.#pollAgain = true;
		if (this.#polling) return;
		this.#polling = true;
		flush();
		while (this.#pollAgain && !this.#closing.signal.aborted) {
			this.#pollAgain = false;
			const listings = await listAgents().catch(() => null); // the stream's banner says so
			if (!listings) break;
			this.listings = listings;
			if (!this.#listing() && (this.#agent || listings.length)) this.#route();
			this.#sidebar.show(listings);
			this.#nameTab();
			if (!document.hidden) await this.#view?.refresh?.();
		}
		this.#polling = false;
	}
}
