import { listAgents, Refusal, signIn } from "./api.js";
import { button, fill, h, reason, withCode } from "./dom.js";
import { Shell } from "./shell.js";
import { hostName } from "./sidebar.js";

/** @type {Shell | undefined} */
let shell;

/**
 * @param {string} title
 * @param {...Child} content
 */
function gate(title, ...content) {
	shell?.close();
	shell = undefined;
	fill(document.body, h("main", "gate", h("img", { src: "icon.svg", alt: "" }), h("h1", "", title), content));
}

/** @param {string} [problem] */
function askToSignIn(problem) {
	const how = h("p", "", withCode(`On ${hostName}, run \`mono-agent web status\` and open the link that it prints.`));
	gate("Sign in", problem && h("p", { className: "failure", role: "alert" }, withCode(problem)), how);
}

async function start() {
	const code = /^#login=(.*)/.exec(location.hash)?.[1];
	let problem = "";
	if (code !== undefined) {
		history.replaceState(null, "", location.pathname);
		// A browser that is signed in already has no need of the link.
		await signIn(code).catch((error) => {
			problem = reason(error);
		});
	}
	try {
		const listings = await listAgents();
		shell?.close();
		shell = new Shell(listings);
	} catch (error) {
		if (error instanceof Refusal && error.status === 401) askToSignIn(problem);
		else gate("The console did not load", h("p", "", withCode(reason(error))), button("Try again", start, "primary"));
	}
}

addEventListener("signedout", () => shell && askToSignIn("This browser was signed out."));
addEventListener("hashchange", (change) => {
	if (!location.hash.startsWith("#login=")) return;
	change.stopImmediatePropagation();
	start();
});
start();
