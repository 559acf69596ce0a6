/**
 * Makes an element. Text is only ever added as text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] the class, or the properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
	const element = document.createElement(tag);
	Object.assign(element, typeof properties === "string" ? properties && { className: properties } : properties);
	element.append(...nodes(children));
	return element;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
	return Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : [];
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
	parent.replaceChildren(...nodes(children));
}

/** @type {Node | null} */
let pressed = null;
/** @type {Map<Element, Child[]>} */
const postponed = new Map();

addEventListener("pointerdown", ({ target }) => {
	pressed = target instanceof Node ? target : null;
});
for (const release of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
	addEventListener(release, () => {
		pressed = null;
		// The click comes after the release.
		setTimeout(() => {
			for (const [parent, children] of [...postponed]) redraw(parent, ...children);
		});
	});
}

/**
 * Redraws a part of the page, and puts the focus back on the control that has the same id, name or address.
 * It waits while that part is pressed, since a click is lost if its target is replaced.
 * @param {Element} parent
 * @param {...Child} children
 */
export function redraw(parent, ...children) {
	if (parent.contains(pressed)) {
		postponed.set(parent, children);
		return;
	}
	postponed.delete(parent);
	/** @param {Element} control */
	const key = (control) => control.id || (control.getAttribute("name") ?? control.getAttribute("href"));
	const focused = document.activeElement;
	const wanted = focused && parent.contains(focused) && key(focused);
	fill(parent, children);
	for (const control of wanted ? parent.querySelectorAll("a, button, summary") : []) {
		if (control instanceof HTMLElement && key(control) === wanted) {
			control.focus({ preventScroll: true });
			return;
		}
	}
}

/**
 * Returns a test of whether a value differs from the one that it was last given.
 * @returns {(value: unknown) => boolean}
 */
export function changes() {
	let last = "";
	return (value) => {
		const before = last;
		last = JSON.stringify(value);
		return last !== before;
	};
}

/**
 * Makes a button that is dead while its action runs, and says so if that fails.
 * @param {Child} label
 * @param {() => unknown} action
 * @param {string | Partial<HTMLButtonElement>} [properties]
 */
export function button(label, action, properties) {
	const element = h("button", properties, label);
	element.type = "button";
	element.onclick = async () => {
		if (element.ariaBusy) return;
		element.ariaBusy = "true";
		await attempt(action);
		element.ariaBusy = null;
	};
	return element;
}

/** @param {() => unknown} action */
export async function attempt(action) {
	try {
		await action();
	} catch (error) {
		toast(reason(error));
	}
}

/** @param {unknown} error */
export function reason(error) {
	const text = error instanceof Error ? error.message : String(error);
	return text.charAt(0).toUpperCase() + text.slice(1);
}

export const toasts = h("div", { className: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
	const note = h("p", "", withCode(text));
	fill(toasts, note);
	setTimeout(() => note.remove(), 8000);
}

/**
 * Sets the commands in one of the console's own messages in code.
 * @param {string} text
 */
export function withCode(text) {
	return text.split("`").map((part, i) => (i % 2 ? h("code", "", part) : part));
}

/**
 * Shows a modal dialog, which Esc closes.
 * @param {string} title
 * @param {...Child} content
 */
export function dialog(title, ...content) {
	const box = h("dialog", { ariaLabel: title, onclose: () => box.remove() }, h("h2", "", title), content);
	box.append(button("Close", () => box.close()));
	document.body.append(box);
	box.showModal();
	return box;
}

/**
 * @param {string} text
 * @returns {Promise<void>}
 */
export async function copy(text) {
	if (!navigator.clipboard) throw new Error("the browser lets only a secure page copy; select the text instead");
	await navigator.clipboard.writeText(text);
	toast("Copied.");
}

export const hasKeyboard = () => matchMedia("(pointer: coarse)").matches === false;
