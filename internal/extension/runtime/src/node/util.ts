type Callback = (error: unknown, value?: unknown) => void;

const custom = Symbol.for("nodejs.util.promisify.custom");

export const promisify = Object.assign(
	(original: ((...args: unknown[]) => void) & { [custom]?: unknown }) =>
		original[custom] ??
		function (this: unknown, ...args: unknown[]) {
			return new Promise((resolve, reject) => {
				const done: Callback = (error, value) => (error ? reject(error) : resolve(value));
				original.call(this, ...args, done);
			});
		},
	{ custom },
);

export function inspect(value: unknown, options: { depth?: number | null } = {}): string {
	const library = require("../lib/inspect") as { inspect(value: unknown, options: object): string };
	return library.inspect(value, { depth: options.depth === null ? Infinity : (options.depth ?? 2) + 1 });
}

const show = (value: unknown) => (typeof value === "string" ? value : inspect(value));

export function format(...args: unknown[]): string {
	if (typeof args[0] === "string" && args.length > 1) {
		const rest = args.splice(1);
		args[0] = args[0].replace(/%([sdifjoO%])/g, (verb, kind: string) => {
			if (kind === "%") return "%";
			if (rest.length === 0) return verb;
			const value = rest.shift();
			if (kind === "j") return JSON.stringify(value);
			if (kind === "i") return String(Math.trunc(Number(value)));
			return kind === "d" || kind === "f" ? String(Number(value)) : show(value);
		});
		args.push(...rest);
	}
	return args.map(show).join(" ");
}

export function inherits(child: { prototype: object }, parent: { prototype: object }): void {
	Object.setPrototypeOf(child.prototype, parent.prototype);
}

export const deprecate = <F>(original: F) => original;
export const stripVTControlCharacters = (text: string) => text.replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g, "");
export const missing = (name: string) => (name === "TextEncoder" || name === "TextDecoder" ? globalThis[name] : undefined);
