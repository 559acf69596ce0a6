import { changes, h, reason, redraw, withCode } from "./dom.js";

/**
 * A part of the page that shows what the server has. It is redrawn only when that changes, and never from a stale answer.
 * @template T
 * @param {(signal?: AbortSignal) => Promise<T>} load
 * @param {(data: T, refresh: () => Promise<void>) => Child} draw
 */
export function board(load, draw) {
	const node = h("div", "board");
	const changed = changes();
	let [asked, shown] = [0, 0];
	/**
	 * @param {AbortSignal} [signal]
	 * @returns {Promise<void>}
	 */
	async function refresh(signal) {
		const turn = ++asked;
		const answer = await load(signal).then(
			(data) => ({ data }),
			(error) => ({ problem: reason(error) }),
		);
		if (turn < shown || signal?.aborted) return;
		shown = turn;
		if (changed(answer)) redraw(node, "data" in answer ? draw(answer.data, () => refresh()) : empty(answer.problem));
	}
	return { node, refresh };
}

/** @param {string} text */
export const empty = (text) => h("p", "empty", withCode(text));

/** @param {...Child} content */
export const screen = (...content) => h("div", { className: "scroller", tabIndex: -1 }, h("div", "column wide", content));

/**
 * A search can read the whole ledger, so it waits for a pause in the typing, and the next key ends it.
 * @param {string} label
 * @param {(signal: AbortSignal) => void} search
 */
export function searchBox(label, search) {
	let pause = 0;
	let last = new AbortController();
	const oninput = () => {
		last.abort();
		last = new AbortController();
		clearTimeout(pause);
		pause = setTimeout(search, 200, last.signal);
	};
	return h("input", { type: "search", placeholder: "Search", ariaLabel: label, maxLength: 60, oninput });
}
