const tokenKey = "token";

/** A call that failed. Its status is 0 if the console did not answer. */
export class Refusal extends Error {
	/**
	 * @param {number} status
	 * @param {string} message
	 */
	constructor(status, message) {
		super(message);
		this.status = status;
	}
}

/**
 * Whether the same call may work later.
 * @param {unknown} error
 */
export const isPassing = (error) => !(error instanceof Refusal) || [0, 401, 502, 503, 504].includes(error.status);

/** @param {number} ms */
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** An id with the shape of a UUID. crypto.randomUUID is missing from a page that came over plain HTTP. */
export function newId() {
	return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () =>
		((crypto.getRandomValues(new Uint8Array(1))[0] ?? 0) % 16).toString(16),
	);
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function request(path, options) {
	const headers = { Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}` };
	const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
		throw new Refusal(0, "the console cannot be reached; `mono-agent web status` says whether it runs");
	});
	if (response.ok) return response;
	if (response.status === 401) dispatchEvent(new Event("signedout"));
	const body = await response.json().catch(() => ({}));
	throw new Refusal(response.status, body.error ?? `the console answered ${response.status}`);
}

/**
 * @param {string} path
 * @param {object} body
 */
const post = (path, body) => request(path, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });

/** @param {string} code */
export async function signIn(code) {
	localStorage.setItem(tokenKey, (await (await post("login", { code })).json()).token);
}

/** Unsent messages and drafts go too, since the next person at this browser may be someone else. */
export async function signOut() {
	await post("logout", {});
	localStorage.clear();
	location.reload();
}

/** @returns {Promise<Listing[]>} */
export const listAgents = async () => (await request("agents")).json();

/** The calls to one agent, and the addresses of its screens. */
export class Agent {
	/** @param {string} id */
	constructor(id) {
		this.id = id;
	}

	/** @param {...string} parts */
	link(...parts) {
		return `#/${[this.id, ...parts].map(encodeURIComponent).join("/")}`;
	}

	/**
	 * @param {string} path
	 * @param {Record<string, string>} [query]
	 * @param {AbortSignal} [signal]
	 */
	open(path, query, signal) {
		return request(`agents/${this.id}/${path}?${new URLSearchParams(query)}`, { signal });
	}

	/**
	 * @template T
	 * @param {string} path
	 * @param {Record<string, string>} [query]
	 * @param {AbortSignal} [signal]
	 * @returns {Promise<T>}
	 */
	async get(path, query, signal) {
		return (await this.open(path, query, signal)).json();
	}

	/**
	 * @template T
	 * @param {string} path
	 * @param {object} [body]
	 * @returns {Promise<T>}
	 */
	async post(path, body = {}) {
		return (await post(`agents/${this.id}/${path}`, body)).json();
	}
}
