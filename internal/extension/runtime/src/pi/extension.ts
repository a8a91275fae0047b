// The loaded extensions, and how their code is run and blamed.

import type { CommandOptions, FlagOptions, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { call, describe, type Signal, trouble } from "../bridge";

/** Something that an extension registered, with the stack of that moment for failures that have none. */
export interface Registered<T> {
	value: T;
	origin: string;
}

export type AnyHandler = (event: any, ctx: any) => unknown;
export type Renderer = (item: unknown, options: object, theme: Theme) => { render(width: number): string[] } | undefined;
export type Tool = ToolDefinition & { exposure?: string };

/** What stays the same for the whole conversation. */
export const host = { cwd: "", agentDir: "", mode: "print", hasUI: false, loading: false, flags: {} as Record<string, string | boolean> };

/** In load order. */
export const extensions: Extension[] = [];

/** The extension whose code was entered last: the suspect when no stack says more. */
let entered: { extension: Extension; origin: string } | undefined;
/** Whether the code that Go cut off has been traced to an extension already. */
let traced = false;

/** The error of a call into an extension that was stopped. Go has been told. */
export class Stopped extends Error {}

export const here = () => new Error().stack ?? "";

export class Extension {
	readonly handlers = new Map<string, Registered<AnyHandler>[]>();
	readonly tools = new Map<string, Registered<Tool>>();
	readonly commands = new Map<string, Registered<CommandOptions>>();
	readonly flags = new Map<string, FlagOptions>();
	/** By custom type. */
	readonly renderers = { entries: new Map<string, Registered<Renderer>>(), messages: new Map<string, Registered<Renderer>>() };
	/** What it uses that has no effect in pcop. */
	readonly ignored = new Set<string>();
	stopped: string | undefined;
	/** Its code that is being awaited: how to fail each, and for which call from Go it runs. */
	#waiting = new Map<(error: unknown) => void, { origin: string; caller?: Signal }>();

	constructor(readonly path: string) {}

	/** Runs the extension's code. If the extension is stopped, before or meanwhile, it rejects with Stopped. */
	run<T>(origin: string, code: () => T | Promise<T>, caller?: Signal): Promise<T> {
		return new Promise((resolve, reject) => {
			if (this.stopped) throw new Stopped(this.stopped);
			const entry = { extension: this, origin };
			this.#waiting.set(reject, { origin, caller });
			const fail = (error: unknown) => {
				const why = overrun(error);
				if (why) this.stop(why, `${(error as Error | null)?.stack ?? ""}${origin}`);
				reject(error);
			};
			// The whole chain is made before the code runs, which may leave no memory for it.
			Promise.resolve()
				.then(() => ((entered = entry), code()))
				.then(resolve, fail)
				.finally(() => this.#waiting.delete(reject));
		});
	}

	/** Tells the user of a failure, and returns the line that they see. */
	report(during: string, error: unknown, origin = ""): string {
		if (error instanceof Stopped) return error.message;
		if (error === null) return trouble.uncaught(error) ?? "";
		const { message, stack = "" } = describe(error);
		return call("report", { path: this.path, during, message, stack: stack + origin });
	}

	/** Drops the extension's code, so that its memory is freed, but keeps the names: a stopped guard goes on blocking. */
	stop(why: string, stack: string): void {
		if (this.stopped) return;
		for (const list of this.handlers.values()) for (const handler of list) handler.value = () => {};
		for (const tool of this.tools.values()) tool.value = JSON.parse(JSON.stringify(tool.value));
		for (const command of this.commands.values()) command.value = JSON.parse(JSON.stringify(command.value));
		(require("../web/timers") as typeof import("../web/timers")).clearTimersOf(this.path);
		this.stopped = call<string>("report", { path: this.path, message: `it was stopped: ${why}`, stack, quiet: host.loading });
		for (const reject of this.#waiting.keys()) reject(new Stopped(this.stopped));
	}

	/** Reports the code that has kept a call from Go waiting for too long. */
	reportOverdue(signal: Signal): void {
		for (const { origin, caller } of this.#waiting.values()) {
			if (caller === signal) call("report", { path: this.path, message: "it never finished, so pcop went on without it", stack: origin });
		}
	}
}

/** Returns which limit an error is the sign of, if any. A full engine throws null. */
function overrun(error: unknown): string | undefined {
	const message = error === null ? "out of memory" : error instanceof Error && error.name === "InternalError" && error.message;
	if (message === "out of memory") return __send("relieve", 0, "", "");
	if (message !== "interrupted") return undefined;
	traced = true;
	return __send("spin", 0, "", "");
}

/** Returns the extension that is nearest the top of a stack. */
function culprit(stack: string): Extension | undefined {
	for (const frame of stack.split("\n")) {
		const found = extensions.find((extension) => frame.includes(`${extension.path}:`));
		if (found) return found;
	}
	return entered?.extension;
}

trouble.uncaught = (error) => {
	const why = overrun(error); // first, as nothing else can be done until there is room
	const { stack = "" } = describe(error);
	const extension = culprit(stack);
	if (!why) return extension?.report("callback", error);
	extension?.stop(why, stack + (entered?.origin ?? ""));
	return extension?.stopped;
};

trouble.overrun = (why, stack) => {
	if (!traced) culprit(stack)?.stop(why, stack + (entered?.origin ?? ""));
	traced = false;
};

trouble.overdue = (signal) => {
	for (const extension of extensions) extension.reportOverdue(signal);
};

/** Notes that the calling extension uses something that has no effect in pcop. */
export function ignore(what: string, extension = culprit(here())): void {
	if (!extension || extension.ignored.has(what)) return;
	extension.ignored.add(what);
	announce();
}

/** Describes what is registered, as Go's Info has it. */
export function inventory() {
	return extensions.map((extension) => ({
		path: extension.path,
		events: [...extension.handlers].filter(([, list]) => list.length > 0).map(([name]) => name),
		tools: [...extension.tools.values()].map(({ value: tool }) => ({
			name: tool.name,
			description: tool.description,
			parameters: tool.parameters,
			promptSnippet: tool.promptSnippet,
			promptGuidelines: tool.promptGuidelines,
			sequential: tool.executionMode === "sequential",
			repairs: tool.prepareArguments !== undefined,
			inactive: tool.defaultActive === false || ["codemode", "deferred", "hidden"].includes(tool.exposure ?? ""),
		})),
		commands: [...extension.commands].map(([name, { value }]) => ({ name, description: value.description })),
		flags: [...extension.flags].map(([name, flag]) => ({ name, type: flag.type, description: flag.description })),
		draws: [...extension.renderers.messages.keys()],
		ignored: [...extension.ignored],
	}));
}

/** Tells Go of a change after loading. */
export function announce(): void {
	if (!host.loading) call("registered", inventory());
}
