import { h } from "./dom.js";

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** @param {...(string | false | undefined | 0)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} code */
export const words = (code) => code.replaceAll("_", " ");

/** @param {string} name */
export const route = (name) => (name.startsWith("demo:") ? `${name} (scripted demo, not an AI)` : name);

/** @param {number} ms */
export function duration(ms) {
	if (ms < 1000) return `${Math.max(Math.round(ms), 0)}ms`;
	if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
	const seconds = Math.round(ms / 1000);
	return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** @param {number} n */
export const tokens = (n) => `${new Intl.NumberFormat("en", { notation: "compact" }).format(n).replace("K", "k")} tokens`;

/** @param {number} usd */
export const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

/** @param {Usage} usage */
export function spend({ inputTokens, outputTokens, costUsd }) {
	return dotted(inputTokens + outputTokens > 0 && tokens(inputTokens + outputTokens), costUsd > 0 && dollars(costUsd));
}

/** @param {number} bytes */
export function size(bytes) {
	if (bytes < 1024) return count(bytes, "byte");
	return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/**
 * The time of day, with as much of the date as differs from today's.
 * @param {string} at
 */
export function moment(at) {
	const date = new Date(at);
	const day = date.toDateString() !== new Date().toDateString() && /** @type {const} */ ({ month: "short", day: "numeric" });
	const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
	return date.toLocaleString([], { ...day, year, hour: "numeric", minute: "2-digit" });
}

/**
 * @param {string} text
 * @param {number} [length]
 */
export function oneLine(text, length = 120) {
	const letters = [
		...text
			.slice(0, 4 * length)
			.replace(/\s+/g, " ")
			.trim(),
	];
	return letters.slice(0, length).join("") + (letters.length > length ? "…" : "");
}

/**
 * Spells out the characters that would hide or reorder a part of what a person is asked to approve.
 * @param {string} text
 */
export function visible(text) {
	return text.replace(
		/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu,
		(hidden) => `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`,
	);
}

const good = ["succeeded", "ok", "running", "connected", "healthy", "delivered", "achieved", "done", "accepted"];
const bad = ["failed", "error", "interrupted", "unhealthy", "timed_out", "spawn_failed", "missed", "dead_lettered", "exhausted", "stalled"];
const idle = ["stopped", "disabled", "off", "cancelled", "nothing_to_do", "refused", "quiet", "rejected"];

/**
 * A state as a word, with a colour that only repeats it.
 * @param {string} state
 * @param {string} [label]
 */
export function badge(state, label = words(state)) {
	const tone = good.includes(state) ? "good" : bad.includes(state) ? "bad" : idle.includes(state) ? "idle" : "busy";
	return h("span", `badge ${tone}`, label);
}
