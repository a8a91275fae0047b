// The conversation on its way through context handlers, once for every request.
// A message crosses from Go once, and back only if it has changed, so a turn
// costs the number of messages and not their size.

import type { AgentMessage } from "@earendil-works/pi-coding-agent";

/** For each event, the messages as Go gave them last time. */
const previous = new Map<string, AgentMessage[]>();

/** Copies the structure of JSON data. The strings, which are its bulk, are shared. */
function copy(value: any): any {
	if (typeof value !== "object" || value === null) return value;
	if (Array.isArray(value)) return value.map(copy);
	const twin = { ...value };
	for (const key in twin) if (typeof twin[key] === "object") twin[key] = copy(twin[key]);
	return twin;
}

function equal(a: any, b: any): boolean {
	if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
	for (const key in a) if (a[key] !== b[key] && !equal(a[key], b[key])) return false;
	for (const key in b) if (!(key in a)) return false;
	return true;
}

/** Takes messages, each whole or as its index in the last list. pack gives one in the same way, by its index in this list. */
export function receive(event: string, packed: (AgentMessage | number)[]) {
	const last = previous.get(event) ?? [];
	const given = packed.map((item) => (typeof item === "number" ? last[item] : item));
	previous.set(event, given);
	const messages: AgentMessage[] = given.map(copy);
	const indexes = new Map(messages.map((message, index) => [message, index]));
	const pack = (message: AgentMessage) => {
		const index = indexes.get(message);
		return index !== undefined && equal(message, given[index]) ? index : message;
	};
	return { messages, pack };
}
