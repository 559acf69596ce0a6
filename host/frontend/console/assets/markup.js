import { button, copy, h } from "./dom.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const plainTags = ["p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "li", "hr", "code", "em", "strong", "del", "tr"];

/**
 * Builds one node of the Markdown that the server parsed.
 * @param {MarkupNode} node
 * @returns {HTMLElement | string}
 */
export function build({ tag, text = "", value = "", children = [] }) {
	const inside = [text, children.map(build)];
	switch (tag) {
		case undefined:
			return text;
		case "a":
			return h("a", { href: value, title: value, target: "_blank", rel: "noopener noreferrer" }, inside);
		case "ol":
			return h("ol", { start: Number(value) }, inside);
		case "th":
		case "td":
			return h(tag, `align-${value}`, inside);
		case "table":
			return h("div", "scrolls", h("table", "", inside));
		case "pre":
			return h(
				"figure",
				"code",
				h(
					"figcaption",
					"",
					h("span", "", value),
					button("Copy", () => copy(text), "quiet"),
				),
				h("pre", "", text),
			);
		default:
			return h(plainTags.find((known) => known === tag) ?? "span", "", inside);
	}
}

/** @param {MarkupNode[]} [blocks] */
export const prose = (blocks = []) => h("div", "prose", blocks.map(build));
