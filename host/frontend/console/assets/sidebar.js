import { newId, signOut } from "./api.js";
import { board, empty, searchBox } from "./board.js";
import { button, changes, dialog, h, redraw } from "./dom.js";
import { badge, dotted, moment } from "./format.js";
import { healthOf } from "./health.js";
import { toggleScheme } from "./scheme.js";

export const hostName = document.documentElement.dataset.host ?? "";
const pageSize = 50;

const keys = [
	["Enter", "Send, or steer a run"],
	["Alt+Enter", "Queue as the next turn"],
	["Shift+Enter", "New line"],
	["Esc", "Stop the run"],
	["$", "Complete a skill"],
	["Ctrl+.", "Go to what waits for you"],
	["Ctrl+K", "Search conversations"],
	["Ctrl+Shift+O", "New chat"],
	["Ctrl+/", "This list"],
];

export const showKeys = () =>
	dialog(
		"Keys",
		h(
			"dl",
			"facts",
			keys.map(([key, action]) => [h("dt", "", h("kbd", "", key)), h("dd", "", action)]),
		),
	);

/** @param {import("./api.js").Agent} agent */
export const newChat = (agent) => agent.link("chat", `web:${newId()}`);

export class Sidebar {
	#agents = h("nav", { className: "agents", ariaLabel: "Agents" });
	#screens = h("nav", { className: "screens", ariaLabel: "Screens" });
	#agentsChanged = changes();
	#ledgerChanged = changes();
	#limit = pageSize;
	#conversation = "";
	/** @type {number | undefined} */
	#seq;
	/** @type {import("./api.js").Agent | undefined} */
	#agent;
	search = searchBox("Search conversations", (signal) => this.conversations.refresh(signal));
	conversations = board(
		async (signal) => ({ list: await this.#find(signal), agent: this.#agent?.id, open: this.#conversation }),
		({ list }) => this.#draw(list),
	);

	constructor() {
		const start = button("New chat", () => this.#agent && location.assign(newChat(this.#agent)), "primary");
		this.node = h(
			"aside",
			"sidebar",
			h("p", "brand", h("img", { src: "icon.svg", alt: "" }), h("b", "", "mono-agent"), h("span", "muted", hostName)),
			this.#agents,
			this.#screens,
			h("div", "row", this.search, start),
			h("nav", { className: "conversations", ariaLabel: "Conversations" }, this.conversations.node),
			h("div", "row", button("Light/dark", toggleScheme, "quiet"), button("Keys", showKeys, "quiet"), button("Sign out", signOut, "quiet")),
		);
		this.node.onkeydown = (key) => this.#step(key);
	}

	/**
	 * The arrows go from the search box down the list.
	 * @param {KeyboardEvent} key
	 */
	#step(key) {
		const stops = [this.search, ...this.conversations.node.querySelectorAll("a")];
		const at = stops.indexOf(/** @type {HTMLInputElement} */ (key.target));
		const move = key.key === "ArrowDown" ? 1 : key.key === "ArrowUp" ? -1 : 0;
		if (at < 0 || !move) return;
		key.preventDefault();
		stops[at + move]?.focus();
	}

	/**
	 * @param {AbortSignal} [signal]
	 * @returns {Promise<Conversation[]>}
	 */
	async #find(signal) {
		return (await this.#agent?.get("conversations", { search: this.search.value, limit: String(this.#limit) }, signal)) ?? [];
	}

	/**
	 * @param {Conversation[]} list
	 * @returns {Child}
	 */
	#draw(list) {
		const more = () => {
			this.#limit += 2 * pageSize;
			return this.conversations.refresh();
		};
		return [
			!list.length && empty(this.search.value ? "Nothing matches." : "No conversations yet."),
			list.map(({ id, title, channel, excerpt, lastAt }) =>
				h(
					"a",
					{ href: this.#agent?.link("chat", id), ariaCurrent: id === this.#conversation ? "page" : null },
					h("span", "name", title || id),
					excerpt && h("span", "excerpt", excerpt),
					h("span", "muted", dotted(channel, moment(lastAt))),
				),
			),
			list.length >= this.#limit && button("Show more", more, { className: "quiet", name: "more" }),
		];
	}

	/**
	 * @param {import("./api.js").Agent} agent
	 * @param {string} screen
	 * @param {string} conversation
	 */
	goTo(agent, screen, conversation) {
		this.#agent = agent;
		this.#conversation = conversation;
		const link = (/** @type {string} */ name) =>
			h("a", { href: agent.link(name.toLowerCase()), ariaCurrent: name.toLowerCase() === screen ? "page" : null }, name);
		redraw(this.#screens, ["Chat", "Runs", "Cron", "Jobs", "Health"].map(link));
	}

	/** @param {Listing[]} listings */
	show(listings) {
		const current = listings.find(({ id }) => id === this.#agent?.id);
		if (!this.search.value) this.#seq = current?.info?.lastSeq; // a search is not run again for each event
		if (this.#ledgerChanged([current?.id, this.#seq, this.#conversation])) this.conversations.refresh();
		const rows = listings.map((listing) => ({
			...listing,
			info: undefined,
			health: healthOf(listing),
			waiting: listing.info?.waiting,
			current: listing === current,
		}));
		if (!this.#agentsChanged(rows)) return;
		redraw(
			this.#agents,
			rows.map(({ id, label, folder, health, waiting, current }) =>
				h(
					"a",
					{ href: `#/${id}`, title: folder, ariaCurrent: current ? "true" : null },
					h("span", "name", label),
					waiting ? badge("waiting", `${waiting} waiting`) : badge(health),
				),
			),
		);
	}
}
