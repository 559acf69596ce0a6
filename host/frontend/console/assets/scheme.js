const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const served = root.dataset.scheme ?? "auto";

/** @returns {string} light or dark */
export function scheme() {
	const chosen = root.dataset.scheme ?? served;
	return chosen !== "auto" ? chosen : systemIsDark.matches ? "dark" : "light";
}

/** The browser remembers a choice only while it differs from what the console would show anyway. */
export function toggleScheme() {
	const next = scheme() === "dark" ? "light" : "dark";
	root.dataset.scheme = served;
	if (scheme() === next) localStorage.removeItem("scheme");
	else localStorage.setItem("scheme", next);
	apply();
}

function apply() {
	root.dataset.scheme = localStorage.getItem("scheme") ?? served;
	dispatchEvent(new Event("scheme"));
}

systemIsDark.addEventListener("change", apply);
apply();
