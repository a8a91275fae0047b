// How the handlers of each event combine, as Pi defines it. A rule gets the
// event and returns what Go should change; the hooks*.go files apply that.

import type { SystemMessage } from "@earendil-works/pi-ai";
import type { AgentMessage, Events, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { call, type Signal } from "../bridge";
import { eventContext } from "./context";
import { extensions, Stopped } from "./extension";

/** One occurrence of an event. */
class Round<Event, Result> {
	readonly ctx: ExtensionContext;

	constructor(
		readonly type: string,
		readonly event: Event,
		readonly signal: Signal,
	) {
		this.ctx = eventContext(signal);
	}

	/**
	 * Runs the handlers in order and gives each one's result to take, which
	 * ends the round by returning true. A failure is reported and passed over,
	 * unless the event guards something: then it is the round's failure.
	 */
	async run(take?: (result: Result) => unknown, guards = false): Promise<void> {
		for (const extension of [...extensions]) {
			for (const handler of extension.handlers.get(this.type) ?? []) {
				try {
					const result = (await extension.run(handler.origin, () => handler.value(this.event, this.ctx), this.signal)) as Result | undefined;
					if (result !== undefined && result !== null && take?.(result) === true) return;
				} catch (error) {
					const report = extension.report(this.type, error, handler.origin);
					if (guards) throw new Stopped(report);
				}
			}
		}
	}
}

type Rules = { [Name in keyof Events]?: (round: Round<Events[Name][0] & Record<string, any>, Events[Name][1]>) => Promise<unknown> };

/** Returns a function that gives back its argument only if that differs from what value is now. */
function ifChanged(value: unknown) {
	const before = JSON.stringify(value);
	return <T>(after: T) => (JSON.stringify(after) === before ? undefined : after);
}

async function cancellable<Result extends { cancel?: boolean }>(round: Round<Record<string, any>, Result>) {
	let last: Result | undefined;
	await round.run((result) => (last = result).cancel === true);
	return last;
}

function withSignal<Result extends { cancel?: boolean }>(round: Round<Record<string, any>, Result>) {
	round.event.signal = round.signal();
	return cancellable(round);
}

async function boundary(round: Round<Events["agent_before_settle"][0], Events["agent_before_settle"][1]>) {
	const { event } = round;
	event.entries = [];
	event.continue = false;
	Object.defineProperty(event, "context", { get: () => call("session.preview"), enumerable: false });
	await round.run((result) => {
		event.entries = result.entries ?? event.entries;
		event.continue = result.continue ?? event.continue;
	});
	return { entries: event.entries, continue: event.continue };
}

async function rewrite(round: Round<{ messages: AgentMessage[] }, { messages?: AgentMessage[] }>) {
	const { event } = round;
	const history = (require("./history") as typeof import("./history")).receive(round.type, event.messages);
	event.messages = history.messages;
	await round.run(({ messages }) => {
		if (messages && !Array.isArray(messages)) throw new TypeError("messages must be an array");
		event.messages = messages ?? event.messages;
	});
	return event.messages.map(history.pack);
}

function systemText({ content, sections = {} }: SystemMessage): string[] {
	return [typeof content === "string" ? content : content.map((block) => block.text).join("\n"), ...Object.values(sections)].filter((text) => !!text) as string[];
}

/** The reply that is arriving, which message_update shows whole. */
let reply: { content: Record<string, unknown>[] } = { content: [] };

const rules: Rules = {
	async project_trust(round) {
		let decision: unknown;
		await round.run((result) => ["yes", "no"].includes(result.trusted) && !!(decision = result));
		return decision;
	},

	async resources_discover(round) {
		const found = { skillPaths: [] as string[], promptPaths: [] as string[] };
		await round.run(({ skillPaths = [], promptPaths = [] }) => {
			found.skillPaths.push(...skillPaths);
			found.promptPaths.push(...promptPaths);
		});
		return found;
	},

	session_before_switch: cancellable,
	session_before_fork: cancellable,
	session_before_compact: withSignal,
	session_before_tree: withSignal,
	turn_end: boundary,
	agent_before_settle: boundary,

	async input(round) {
		const { event } = round;
		let handled = false;
		await round.run((result) => {
			if (result.action === "transform") Object.assign(event, { text: result.text, images: result.images ?? event.images });
			return (handled = result.action === "handled");
		});
		return { text: event.text, images: event.images, handled };
	},

	async before_agent_start(round) {
		const { event } = round;
		const { systemPrompt: base, systemPromptOptions: options } = event;
		const changed = ifChanged(options);
		const render = () => options.forceSystemPrompt ?? (changed(options) ? call<string>("prompt.render", options) : base);
		Object.defineProperty(event, "systemPrompt", { get: render });
		round.ctx.getSystemPrompt = render;
		const messages: object[] = [];
		await round.run(({ message, systemPrompt }) => {
			if (message) messages.push({ ...message, role: "custom", timestamp: Date.now() });
			if (systemPrompt !== undefined) options.forceSystemPrompt = systemPrompt;
		});
		return { systemPrompt: render(), messages };
	},

	async message_start(round) {
		if (round.event.message.role === "assistant") reply = { ...round.event.message, content: [] };
		await round.run();
	},

	async message_update(round) {
		const { block, ...update } = round.event.assistantMessageEvent as (typeof round.event)["assistantMessageEvent"] & { block?: Record<string, unknown> };
		const field = update.type.split("_")[0];
		const part = (reply.content[update.contentIndex] = block ?? reply.content[update.contentIndex] ?? { type: field, [field]: "" });
		if (update.delta && field !== "toolcall") part[field] += update.delta;
		const ending = !update.type.endsWith("_end") ? {} : field === "toolcall" ? { toolCall: part } : { content: part[field] };
		Object.assign(round.event, { message: reply, assistantMessageEvent: { ...update, ...ending, partial: reply } });
		await round.run();
	},

	async message_end(round) {
		const { event } = round;
		const changed = ifChanged(event.message);
		await round.run(({ message }) => {
			if (message && message.role !== event.message.role) throw new TypeError("message_end must return a message of the same role");
			event.message = message ?? event.message;
		});
		return { message: changed(event.message) };
	},

	async context(round) {
		return { messages: await rewrite(round) };
	},

	async context_with_system(round) {
		const messages = await rewrite(round);
		return { messages, system: round.event.messages.flatMap((message) => (message.role === "system" ? systemText(message) : [])).join("\n\n") };
	},

	async before_provider_headers(round) {
		await round.run();
		return { headers: round.event.headers };
	},

	async before_provider_request(round) {
		const { event } = round;
		const changed = ifChanged(event.payload);
		await round.run((payload) => void (event.payload = payload));
		return { payload: changed(event.payload) };
	},

	async tool_call(round) {
		const changed = ifChanged(round.event.input);
		let verdict = {};
		await round.run((result) => !!result.block && !!(verdict = { ...result, block: true }), true);
		return { ...verdict, input: changed(round.event.input) };
	},

	async tool_result(round) {
		const { event } = round;
		const changed = ifChanged(event.content);
		await round.run(({ content = event.content, details = event.details, isError = event.isError }) => {
			if (!Array.isArray(content)) throw new TypeError('content must be an array, such as [{ type: "text", text }]');
			Object.assign(event, { content, details, isError });
		});
		return { content: changed(event.content), details: event.details, isError: event.isError };
	},

	async user_bash(round) {
		const { command, cwd } = round.event;
		let answer: Events["user_bash"][1] | undefined;
		await round.run((result) => !!(answer = result), true);
		if (!answer || "result" in answer) return answer;
		const { runWith } = require("../modules/builtin-tools") as typeof import("../modules/builtin-tools");
		return { result: await runWith(answer.operations, command, cwd, { signal: round.signal() }) };
	},
};

export async function emit(type: string, fields: object, signal: Signal): Promise<unknown> {
	const round = new Round<any, never>(type, { type, ...fields }, signal);
	const rule = rules[type as keyof Events] as ((round: Round<any, never>) => Promise<unknown>) | undefined;
	return rule ? rule(round) : round.run();
}
