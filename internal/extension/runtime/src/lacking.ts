// What pcop lacks fails by its name. The engine's own "not a function" names nothing.

const MARK = "pcop does not provide";

export function lack(what: string, instead?: string): never {
	throw new Error(`${MARK} ${what}${instead ? `; ${instead}` : ""}`);
}

/** Returns a function that fails so. */
export const lacking = (what: string, instead?: string) => () => lack(what, instead);

export const isLack = (error: unknown) => error instanceof Error && error.message.startsWith(MARK);

/** Stands in for any value. It can be passed on and extended; a real use fails. */
export function standIn(what: string): unknown {
	const fail = lacking(what);
	return new Proxy(function () {}, { apply: fail, construct: fail, get: (target, key) => (key === "prototype" ? target.prototype : fail()) });
}

/** Names that the language and bundlers probe for. */
const probes = new Set(["__esModule", "default", "then", "toJSON"]);

/** Returns a prototype that asks supply for each member that its object does not have. */
export const fallback = (supply: (name: string) => unknown): object =>
	new Proxy(Object.prototype, {
		get: (base, name, receiver) => (typeof name === "symbol" || name in base || probes.has(name) ? Reflect.get(base, name, receiver) : supply(name)),
	});

/** Makes the members that target does not have fail by name. */
export function partial<T extends object>(name: string, target: T): T {
	return Object.setPrototypeOf(target, fallback((member) => standIn(`${name}.${member}`)));
}
