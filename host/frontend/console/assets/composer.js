import { attempt, button, fill, h, hasKeyboard, toast } from "./dom.js";
import { oneLine, size } from "./format.js";

const limits = { files: 8, fileBytes: 20 << 20, textBytes: 512 << 10 };

/**
 * @typedef {object} ComposerActions
 * @property {(text: string, files: File[], steer: boolean) => void} send
 * @property {() => Promise<unknown>} stop
 * @property {() => { name: string, description: string }[]} skills
 */

/** The editor. Its text is kept in the browser, so a reload or a look at another screen loses nothing. */
export class Composer {
	input = h("textarea", { id: "message", rows: 1, ariaLabel: "Message", dir: "auto", ariaAutoComplete: "list" });
	#chips = h("div", "chips");
	#menu = h("ul", { id: "skills", className: "completions", role: "listbox", ariaLabel: "Skills" });
	#picker = h("input", { type: "file", multiple: true, hidden: true });
	#send = button("Send", () => this.#submit(true), "primary");
	#queue = button("Queue", () => this.#submit(false), { title: "Send it as the next turn (Alt+Enter)" });
	#stop = button("Stop", () => this.actions.stop(), { title: "Cancel the run (Esc)" });
	/** @type {File[]} */
	#files = [];
	/** @type {{ name: string, description: string }[]} */
	#matches = [];
	#selected = 0;
	#busy = false;

	/**
	 * @param {string} key where the draft is kept
	 * @param {ComposerActions} actions
	 */
	constructor(key, actions) {
		this.key = `draft/${key}`;
		this.actions = actions;
		const attach = button("+", () => this.#picker.click(), { className: "quiet attach", ariaLabel: "Attach files", title: "Attach files" });
		this.node = h(
			"div",
			"composer",
			this.#menu,
			this.#chips,
			h("div", "line", attach, this.input, h("div", "actions", this.#stop, this.#queue, this.#send)),
			this.#picker,
		);
		this.input.value = localStorage.getItem(this.key) ?? "";
		this.input.setAttribute("aria-controls", this.#menu.id);
		this.input.oninput = () => this.#edited();
		this.input.onkeydown = (key) => this.#pressed(key);
		this.input.onblur = () => this.#complete([]);
		this.input.onpaste = (paste) => {
			// A spreadsheet copies a picture of its cells beside their text.
			if (!paste.clipboardData?.types.includes("text/plain")) this.attach([...(paste.clipboardData?.files ?? [])]);
		};
		this.#picker.onchange = () => {
			this.attach([...(this.#picker.files ?? [])]);
			this.#picker.value = "";
		};
		this.setBusy(false);
		requestAnimationFrame(() => this.#fit());
	}

	/** @param {boolean} busy */
	setBusy(busy) {
		if (!busy && [this.#stop, this.#queue].some((control) => control === document.activeElement)) this.input.focus();
		this.#busy = busy;
		this.#showButtons();
	}

	#showButtons() {
		const empty = !this.input.value.trim() && !this.#files.length;
		this.#stop.hidden = !this.#busy;
		this.#queue.hidden = !this.#busy || empty;
		this.#send.hidden = this.#busy && empty;
		this.#send.textContent = this.#busy ? "Steer" : "Send";
		this.input.placeholder = this.#busy ? "Steer the run" : "Message, or $ for a skill";
	}

	/**
	 * Adds to what is being written.
	 * @param {string} text
	 * @param {File[]} [files]
	 */
	add(text, files = []) {
		this.input.value = [this.input.value, text].filter(Boolean).join("\n");
		this.attach(files);
		this.input.focus();
		this.#edited();
	}

	/** @param {File[]} files */
	attach(files) {
		for (const file of files) {
			if (file.size > limits.fileBytes) toast(`${file.name} is over ${size(limits.fileBytes)}. Put it in the agent's workspace instead.`);
			else if (this.#files.length === limits.files) toast(`A message takes at most ${limits.files} files. Send the rest in another.`);
			else this.#files.push(file);
		}
		/** @param {File} file */
		const remove = (file) => {
			this.#files = this.#files.filter((other) => other !== file);
			this.attach([]);
			this.input.focus();
		};
		fill(
			this.#chips,
			this.#files.map((file) =>
				button(`${file.name} · ${size(file.size)} ×`, () => remove(file), { className: "chip", ariaLabel: `Remove ${file.name}` }),
			),
		);
		this.#showButtons();
	}

	#fit() {
		this.input.style.height = "auto";
		this.input.style.height = `${this.input.scrollHeight}px`;
	}

	#edited() {
		this.#showButtons();
		this.#fit();
		const typed = this.#skillBeingTyped()?.toLowerCase();
		this.#selected = 0;
		this.#complete(typed === undefined ? [] : this.actions.skills().filter((skill) => skill.name.toLowerCase().includes(typed)));
		if (this.input.value && this.input.value.length <= limits.textBytes) localStorage.setItem(this.key, this.input.value);
		else localStorage.removeItem(this.key);
	}

	#skillBeingTyped() {
		const end = this.input.selectionStart;
		return /(?:^|\s)\$([\w.:-]*)$/.exec(this.input.value.slice(Math.max(end - 100, 0), end))?.[1];
	}

	/** @param {{ name: string, description: string }[]} matches */
	#complete(matches) {
		this.#matches = matches;
		const options = matches.map(({ name, description }, i) => {
			/** @param {MouseEvent} click */
			const onmousedown = (click) => {
				click.preventDefault();
				this.#choose(name);
			};
			return h(
				"li",
				{ id: `skill-${i}`, role: "option", ariaSelected: String(i === this.#selected), onmousedown },
				h("b", "", `$${name}`),
				h("span", "muted", oneLine(description)),
			);
		});
		fill(this.#menu, options);
		this.input.setAttribute("aria-activedescendant", options[this.#selected]?.id ?? "");
		options[this.#selected]?.scrollIntoView({ block: "nearest" });
	}

	/** @param {string} name */
	#choose(name) {
		const end = this.input.selectionStart;
		this.input.setRangeText(`${name} `, end - (this.#skillBeingTyped()?.length ?? 0), end, "end");
		this.#edited();
	}

	/** @param {KeyboardEvent} key */
	#pressed(key) {
		if (key.isComposing || key.shiftKey) return;
		const [chosen, n] = [this.#matches[this.#selected], this.#matches.length];
		if (chosen && (key.key === "ArrowDown" || key.key === "ArrowUp")) {
			this.#selected = (this.#selected + (key.key === "ArrowDown" ? 1 : n - 1)) % n;
			this.#complete(this.#matches);
		} else if (chosen && (key.key === "Tab" || key.key === "Enter")) this.#choose(chosen.name);
		else if (chosen && key.key === "Escape") this.#complete([]);
		else if (key.key === "Escape" && this.#busy) this.#stop.click();
		else if (key.key === "Enter" && (hasKeyboard() || key.ctrlKey || key.metaKey)) attempt(() => this.#submit(!key.altKey));
		else return;
		key.preventDefault();
	}

	/** @param {boolean} steer */
	#submit(steer) {
		if (!this.input.value.trim() && !this.#files.length) return;
		if (new Blob([this.input.value]).size > limits.textBytes)
			throw new Error(`a message can be at most ${size(limits.textBytes)}; attach this as a file`);
		this.actions.send(this.input.value, this.#files, steer && this.#busy);
		this.input.value = "";
		this.#files = [];
		this.add("");
	}
}
