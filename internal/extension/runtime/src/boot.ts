// The first module of every VM. It loads the others, each on first use.

type Exports = Record<string | symbol, unknown>;
type Module = { exports: Exports };

declare const module: Module;
declare global {
	/** The one function that Go provides; bridge.ts wraps it. */
	function __send(kind: string, id: number, name: string, data: string): string;
	/** The function of the module that Go defined last. */
	var __module: (module: Module, exports: Exports, require: (specifier: string) => any) => unknown;
}

const loaded = new Map<string, Module>();
const facades = new Map<string, unknown>();

function load(specifier: string, from: string): Exports {
	const id = __send("resolve", 0, specifier, from);
	let found = loaded.get(id);
	if (!found) {
		__send("define", 0, id, "");
		loaded.set(id, (found = { exports: {} }));
		__module(found, found.exports, (next) => load(next, id));
	}
	return found.exports;
}

/** The require of extensions. A module's `missing` export may supply names late. */
function requirePublic(specifier: string): unknown {
	if (facades.has(specifier)) return facades.get(specifier);
	const own = load(specifier, "");
	let facade: unknown = own;
	if (typeof own !== "function") {
		const missing = own.missing as ((name: string) => unknown) | undefined;
		const { fallback, standIn } = load("./lacking", "boot") as typeof import("./lacking");
		const rest = fallback((name) => missing?.(name) ?? standIn(`${name} of "${specifier}"`));
		const members = Object.getOwnPropertyDescriptors(own);
		delete members.missing;
		if (!("default" in members)) delete members.__esModule;
		facade = Object.create(rest, members);
	}
	facades.set(specifier, facade);
	return facade;
}

/** Runs an extension's bundle and returns its default export. */
async function importExtension(id: string): Promise<unknown> {
	const exports: Exports = {};
	__send("define", 0, id, "");
	await __module({ exports }, exports, requirePublic);
	return exports.factory;
}

export type Boot = { importExtension: typeof importExtension; requirePublic: typeof requirePublic };

module.exports = { importExtension, requirePublic };
loaded.set("boot", module);
load("./globals", "boot");
load("./pi/main", "boot");
module.exports.receive = load("./bridge", "boot").receive;
