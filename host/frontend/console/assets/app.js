// The host's side of MCP Apps: JSON-RPC over postMessage, with a page in a frame that has no origin and no network.
import { isPassing, newId, sleep } from "./api.js";
import { button, fill, h, reason, withCode } from "./dom.js";
import { visible } from "./format.js";
import { scheme } from "./scheme.js";

const protocolVersion = "2026-01-26";
const heights = { least: 80, most: 640 };
const maxMessageLength = 1 << 20;

/** @type {Set<AppHost>} */
const hosts = new Set();

/** @param {(host: AppHost) => void} visit */
function eachHost(visit) {
	for (const host of hosts) {
		if (host.frame.isConnected) visit(host);
		else hosts.delete(host);
	}
}

addEventListener("message", ({ source, data }) => eachHost((host) => source === host.frame.contentWindow && host.receive(data)));
addEventListener("scheme", () =>
	eachHost((host) => host.tell({ method: "ui/notifications/host-context-changed", params: { theme: scheme() } })),
);

/**
 * @param {import("./api.js").Agent} agent
 * @param {EventOf<"tool.finished">} e
 */
export const appFrame = (agent, e) => new AppHost(agent, e).node;

class RpcError extends Error {
	/**
	 * @param {number} code
	 * @param {string} message
	 */
	constructor(code, message) {
		super(message);
		this.code = code;
	}
}

/** @typedef {{ name?: unknown, arguments?: unknown, url?: unknown, height?: unknown, content?: unknown }} Params */

class AppHost {
	frame = h("iframe", { loading: "lazy" });
	#notice = h("div", { className: "notice", role: "status" });
	/** @type {App | undefined} */
	#app;
	#calling = false;

	/**
	 * @param {import("./api.js").Agent} agent
	 * @param {EventOf<"tool.finished">} e
	 */
	constructor(agent, e) {
		this.agent = agent;
		this.path = `runs/${e.runId}/events/${e.seq}/app`;
		this.frame.title = `App from ${e.data.app?.server}`;
		this.frame.sandbox.add("allow-scripts", "allow-forms");
		this.frame.src = "frame.html";
		this.node = h("div", "app", h("p", "muted", this.frame.title), this.frame, this.#notice);
		queueMicrotask(() => hosts.add(this));
	}

	/** @param {object} message */
	tell(message) {
		this.frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
	}

	async #load() {
		try {
			this.#app = /** @type {App} */ (await this.agent.get(this.path));
			const wanted = this.#app.domains?.join(", ");
			fill(this.#notice, wanted && `It asks for ${visible(wanted)}. Apps get no network here, so parts may be missing.`);
			this.frame.hidden = false;
			this.frame.contentWindow?.postMessage({ page: this.#app.html }, "*");
		} catch (error) {
			this.frame.hidden = true;
			fill(
				this.#notice,
				h("span", "", withCode(reason(error))),
				button("Try again", () => this.#load()),
			);
		}
	}

	/** @param {{ empty?: unknown, id?: unknown, method?: unknown, params?: Params } | null} message */
	async receive(message) {
		if (!this.#app) return message?.empty && this.#load();
		const { id, method, params } = message ?? {};
		if (typeof method !== "string") return;
		try {
			if (JSON.stringify(message).length > maxMessageLength) throw new RpcError(-32600, "the message is over 1 MiB");
			const result = await this.#answer(method, params ?? {});
			if (id !== undefined) this.tell({ id, result: result ?? {} });
		} catch (error) {
			if (id !== undefined) this.tell({ id, error: { code: error instanceof RpcError ? error.code : -32000, message: reason(error) } });
		}
	}

	/**
	 * @param {string} method
	 * @param {Params} params
	 */
	async #answer(method, params) {
		switch (method) {
			case "ui/initialize":
				return {
					protocolVersion,
					hostInfo: { name: "mono-agent", version: "1" },
					hostCapabilities: { serverTools: {}, openLinks: {}, message: { text: {} } },
					hostContext: {
						theme: scheme(),
						displayMode: "inline",
						availableDisplayModes: ["inline"],
						platform: "web",
						locale: navigator.language,
						containerDimensions: { maxHeight: heights.most },
					},
				};
			case "ui/notifications/initialized":
				this.tell({ method: "ui/notifications/tool-input", params: { arguments: this.#app?.arguments ?? {} } });
				return this.tell({ method: "ui/notifications/tool-result", params: this.#app?.result });
			case "ui/notifications/size-changed":
				this.frame.style.height = `${Math.min(Math.max(Number(params.height), heights.least), heights.most)}px`;
				return;
			case "ui/request-display-mode":
				return { mode: "inline" };
			case "ping":
				return;
			case "tools/call":
				return this.#callTool(params);
			case "ui/open-link":
				return this.#offerLink(String(params.url));
			case "ui/message":
				return this.#offerMessage([params.content].flat().map((part) => Object(part).text ?? ""));
			default:
				throw new RpcError(-32601, `${method} is not offered here`);
		}
	}

	/**
	 * One call at a time, so that an app cannot bury a person in confirmations.
	 * @param {Params} params
	 */
	async #callTool({ name, arguments: input }) {
		if (this.#calling) throw new RpcError(-32000, "an earlier call is still waiting");
		this.#calling = true;
		const call = { id: newId(), name, arguments: input };
		try {
			for (; ; await sleep(1000)) {
				try {
					return /** @type {{ result: unknown }} */ (await this.agent.post(this.path, call)).result;
				} catch (error) {
					if (!isPassing(error) || !this.frame.isConnected) throw error;
				}
			}
		} finally {
			this.#calling = false;
		}
	}

	/** @param {string} address */
	#offerLink(address) {
		if (!/^https?:\/\//.test(address)) throw new RpcError(-32602, "only an http or https link can be opened");
		const { href } = new URL(address);
		fill(this.#notice, h("span", "", "The app offers a link: ", h("a", { href, target: "_blank", rel: "noopener noreferrer" }, href)));
	}

	/**
	 * An app never speaks for the person. Its text goes into the editor, if they ask for that.
	 * @param {string[]} parts
	 */
	#offerMessage(parts) {
		const text = visible(parts.join("\n"));
		const use = () => {
			dispatchEvent(new CustomEvent("suggestion", { detail: text }));
			fill(this.#notice);
		};
		fill(this.#notice, h("span", "", `The app suggests a message: “${text}”`), button("Put it in the editor", use));
	}
}
