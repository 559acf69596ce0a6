import { button, h } from "./dom.js";
import { size } from "./format.js";

/** SVG is left out: opened in a tab of its own, it would run script as this page. */
const pictureTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * An image's address cannot carry the login, so its bytes are fetched.
 * @param {import("./api.js").Agent} agent
 * @param {string} path
 * @param {string} type
 * @param {string} alt
 */
function picture(agent, path, type, alt) {
	if (!pictureTypes.includes(type)) return null;
	const image = h("img", { className: "picture", alt, onload: () => URL.revokeObjectURL(image.src) });
	agent
		.open(path)
		.then((response) => response.blob())
		.then((bytes) => Object.assign(image, { src: URL.createObjectURL(new Blob([bytes], { type })) }))
		.catch(() => image.replaceWith(h("span", "muted", `${alt} could not be loaded.`)));
	return image;
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {{ runId: string, seq?: number, data: { images?: Picture[] } }} e
 */
export function picturesOf(agent, { runId, seq, data }) {
	return (data.images ?? []).map((image, i) =>
		picture(agent, `runs/${runId}/events/${seq}/images/${i}`, image.mediaType, `Image ${i + 1}`),
	);
}

/**
 * @param {import("./api.js").Agent} agent
 * @param {string} runId
 * @param {ReplyFile} file
 */
export function replyFile(agent, runId, file) {
	const path = `runs/${runId}/files/${file.sha256}`;
	async function download() {
		const href = URL.createObjectURL(await (await agent.open(path)).blob());
		h("a", { href, download: file.name }).click();
		setTimeout(() => URL.revokeObjectURL(href), 60_000);
	}
	return h(
		"div",
		"file",
		picture(agent, path, file.mediaType, file.name),
		button([h("span", "", `↓ ${file.name}`), h("span", "muted", size(file.size))], download, {
			className: "chip",
			ariaLabel: `Download ${file.name}`,
		}),
	);
}
