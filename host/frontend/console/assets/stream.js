import { isPassing, sleep } from "./api.js";

const retryMs = 1000;
/** The server pings more often than this, so a longer silence is a dead connection. */
const silenceMs = 25_000;
/** A tab that is out of sight gives its stream up after this long. */
const hiddenMs = 30_000;
/** A browser has six connections for all of a site's tabs, so it does that at once when another tab is in sight. */
const tabs = new BroadcastChannel("in sight");
const claim = () => document.hidden || tabs.postMessage(null);
document.addEventListener("visibilitychange", claim);
claim();

/**
 * Follows an agent until it is closed. After a disconnect it requests the same range of the conversation again.
 * @param {import("./api.js").Agent} agent
 * @param {{ conversation: string, turns: string }} query
 * @param {(line: Line) => void} take
 * @param {(error: unknown) => void} broke
 * @returns {() => void} closes it
 */
export function follow(agent, query, take, broke) {
	let after = "";
	let closed = false;
	let seenAt = 0;
	let connection = new AbortController();
	const asleep = () => {
		if (!document.hidden) seenAt = Date.now();
		return Date.now() - seenAt > hiddenMs;
	};
	tabs.onmessage = () => {
		seenAt = 0;
		if (asleep()) connection.abort();
	};

	async function read() {
		connection = new AbortController();
		let watchdog = setTimeout(() => connection.abort(), silenceMs);
		try {
			const response = await agent.open("stream", { ...query, after }, connection.signal);
			for await (const line of lines(response)) {
				if (closed) return;
				clearTimeout(watchdog);
				watchdog = setTimeout(() => connection.abort(), silenceMs);
				after = String(line.opening?.after ?? after);
				take(line);
				if (asleep()) return;
			}
		} finally {
			clearTimeout(watchdog);
			connection.abort();
		}
	}

	(async () => {
		for (; !closed; await sleep(retryMs)) {
			try {
				if (!asleep()) await read();
			} catch (error) {
				if (!closed && !asleep()) broke(error);
				if (!isPassing(error)) return;
			}
		}
	})();
	return () => {
		closed = true;
		connection.abort();
	};
}

/**
 * @param {Response} response
 * @returns {AsyncGenerator<Line>}
 */
async function* lines(response) {
	const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
	let rest = "";
	for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
		const [first = "", ...others] = chunk.value.split("\n");
		rest += first;
		for (const next of others) {
			yield JSON.parse(rest);
			rest = next;
		}
	}
}
