// The pi object that an extension's factory gets.

import type { ExecOptions, ExecResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { call, detached, start } from "../bridge";
import { lack, lacking } from "../lacking";
import { sender, sessionManager, state } from "./context";
import { type AnyHandler, announce, type Extension, here, host, ignore, type Renderer, type Tool } from "./extension";

const listeners = new Map<string, Set<(data: unknown) => unknown>>();

export const resetBus = () => listeners.clear();

const events: ExtensionAPI["events"] = {
	on(channel, listener) {
		const set = listeners.get(channel) ?? new Set();
		listeners.set(channel, set.add(listener));
		return () => void set.delete(listener);
	},
	emit(channel, data) {
		for (const listener of [...(listeners.get(channel) ?? [])]) detached(() => listener(data));
	},
};

/** What a command left, as Go's node.Exit has it. */
export interface Exit extends ExecResult {
	/** The code of Node's error for a program that did not start. */
	failure?: string;
}

async function exec(command: string, args: string[] = [], { cwd, signal, timeout }: ExecOptions = {}): Promise<ExecResult> {
	const env = (require("../node/process") as typeof import("../node/process")).assigned();
	const { failure: _, ...result } = await start<Exit>("child.run", { argv: [command, ...args], env, cwd, timeout }, { signal });
	return result;
}

function need(condition: unknown, what: string): asserts condition {
	if (!condition) throw new TypeError(what);
}

function checkTool(tool: Tool): void {
	need(typeof tool?.name === "string" && /^[\w-]{1,64}$/.test(tool.name), `a tool's name must be 1 to 64 letters, digits, "_" or "-", not ${JSON.stringify(tool?.name)}`);
	need(typeof tool.execute === "function", `the tool "${tool.name}" needs an execute function`);
	const schema = tool.parameters as { type?: unknown } | undefined;
	need(typeof schema === "object" && schema && (schema.type ?? "object") === "object", `the tool "${tool.name}" needs an object as its parameters, such as Type.Object({})`);
}

export function createAPI(extension: Extension) {
	const registered = <T>(value: T) => ({ value, origin: here() });
	const ignored = (name: string) => () => ignore(`pi.${name}`, extension);
	const renderer = (kind: "entries" | "messages") => (customType: string, render: Renderer) => {
		if (host.mode !== "tui") return;
		require("./screen"); // which draws them
		extension.renderers[kind].set(customType, registered(render));
		call("ui.follow");
		announce();
	};
	return {
		on(name: string, handler: AnyHandler) {
			need(typeof handler === "function", `pi.on("${name}") needs a function`);
			const entry = registered(handler);
			extension.handlers.set(name, [...(extension.handlers.get(name) ?? []), entry]);
			announce();
			return () => void extension.handlers.set(name, extension.handlers.get(name)?.filter((other) => other !== entry) ?? []);
		},
		registerTool(tool: any) {
			checkTool(tool);
			extension.tools.set(tool.name, registered(tool));
			if (tool.renderCall || tool.renderResult) ignore("a tool's renderCall or renderResult", extension);
			announce();
		},
		registerCommand(name, options) {
			need(typeof name === "string" && /^[^\s/]\S*$/.test(name), `a command's name is one word with no "/" before it, not ${JSON.stringify(name)}`);
			need(typeof options?.handler === "function", `the command "${name}" needs a handler function`);
			extension.commands.set(name, registered(options));
			announce();
		},
		registerFlag(name, options) {
			need(options?.type === "boolean" || options?.type === "string", `the flag "${name}" needs the type "boolean" or "string"`);
			extension.flags.set(name, options);
		},
		getFlag(name) {
			const flag = extension.flags.get(name);
			const given = flag && host.flags[name];
			if (given === undefined) return flag?.default;
			return flag?.type === "boolean" ? given !== "false" : given;
		},
		registerProvider(name, config) {
			const code = typeof name === "string" ? Object.keys(config).find((key) => ["streamSimple", "oauth", "refreshModels"].includes(key)) : "a Provider object";
			if (code) lack(`pi.registerProvider with ${code}`);
			call("models.register", { name, config });
		},

		...sender,
		appendEntry: (customType, data) => call("session.append", { type: "custom", customType, data }),
		setSessionName: (name) => call("session.setName", name),
		getSessionName: sessionManager.getSessionName,
		setLabel: (id, label) => call("session.setLabel", { id, label }),

		exec,
		getActiveTools: () => call("tools.active"),
		setActiveTools: (names) => call("tools.activate", names),
		getAllTools: () => call("tools.all"),
		getCommands: () => call("commands"),
		setModel: (model) => start("models.select", model),
		getThinkingLevel: () => state().thinkingLevel,
		setThinkingLevel: (level) => call("models.think", level),
		events,

		getSettings: () => call("settings"),
		appendUsage: (record: object) => call("session.append", { ...record, type: "usage" }),
		registerEntryRenderer: renderer("entries"),
		registerMessageRenderer: renderer("messages"),
		registerShortcut: ignored("registerShortcut"),
		registerToolRenderer: ignored("registerToolRenderer"),
		registerMarkdownTransformer: ignored("registerMarkdownTransformer"),
		getMcpServers: () => [],
		getPendingNamespaces: () => [],
		unregisterProvider: lacking("pi.unregisterProvider"),
		registerVirtualModel: lacking("pi.registerVirtualModel"),
		unregisterVirtualModel: lacking("pi.unregisterVirtualModel"),
		registerMcpServer: lacking("pi.registerMcpServer"),
		unregisterMcpServer: lacking("pi.unregisterMcpServer"),
		registerPendingNamespace: lacking("pi.registerPendingNamespace"),
	} satisfies ExtensionAPI & Record<string, unknown>;
}
