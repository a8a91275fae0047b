// The ctx object that handlers, tools and commands get.

import type { Model } from "@earendil-works/pi-ai";
import type {
	CompactionResult,
	ExtensionAPI,
	ExtensionCommandContext,
	ExtensionContext,
	ExtensionToolContext,
	ModelRegistry,
	SessionEntry,
	SessionManager,
	ThinkingLevel,
} from "@earendil-works/pi-coding-agent";
import { call, detached, type Signal, start } from "../bridge";
import { lack, partial } from "../lacking";
import { host } from "./extension";

export const state = () => call<{ model?: Model; thinkingLevel: ThinkingLevel; idle: boolean; pending: boolean; trusted: boolean }>("state");

const info = () => call<{ header: { id: string; cwd: string }; file?: string; dir: string; name?: string; leaf?: string }>("session.info");

/** Entries never change, so each crosses from Go once however often the session is read. */
const known = new Map<string, SessionEntry>();
let knownSession = "";

function entries(query: { all?: boolean; branch?: string }): SessionEntry[] {
	const { session, ids } = call<{ session: string; ids: string[] }>("session.ids", query);
	if (session !== knownSession) known.clear();
	knownSession = session;
	const wanted = ids.filter((id) => !known.has(id));
	if (wanted.length > 0) for (const entry of call<SessionEntry[]>("session.entries", wanted)) known.set(entry.id, entry);
	return ids.flatMap((id) => known.get(id) ?? []);
}

const getEntry = (id = "") => call<SessionEntry[]>("session.entries", [id]).at(0);

export const sessionManager = partial("ctx.sessionManager", {
	getCwd: () => host.cwd,
	getSessionId: () => info().header.id,
	getSessionFile: () => info().file,
	getSessionDir: () => info().dir,
	getSessionName: () => info().name,
	getHeader: () => info().header,
	getEntries: () => entries({ all: true }),
	getBranch: (id) => entries({ branch: id }),
	getEntry,
	getLeafId: () => info().leaf ?? null,
	getLeafEntry: () => getEntry(info().leaf),
	getLabel: (id) => call<string>("session.label", id) || undefined,
	getTree: () => call("session.tree"),
} satisfies SessionManager & Record<string, unknown>);

export const modelRegistry = partial("ctx.modelRegistry", {
	find: (provider, id) => call("models.find", { provider, id }),
	getAll: () => call("models.list", false),
	getAvailable: () => call("models.list", true),
	hasConfiguredAuth: (model) => call("models.usable", model),
	complete: (model, context, { signal, maxTokens, reasoning } = {}) => start("models.complete", { model, ...context, maxTokens, reasoning }, { signal }),
} satisfies ModelRegistry);

export const sender: Pick<ExtensionAPI, "sendMessage" | "sendUserMessage"> = {
	sendMessage: (message, options) => call("send", { message: { content: [], ...(message as object), role: "custom" }, ...options }),
	sendUserMessage: (content, options) => call("send", { message: { role: "user", content }, ...options }),
};

const shared: Omit<ExtensionContext, "signal"> & Record<string, unknown> = {
	get ui() {
		return (require("./ui") as typeof import("./ui")).ui;
	},
	get mode() {
		return host.mode as ExtensionContext["mode"];
	},
	get hasUI() {
		return host.hasUI;
	},
	get cwd() {
		return host.cwd;
	},
	get model() {
		return state().model;
	},
	get thinkingLevel() {
		return state().thinkingLevel;
	},
	scopedModels: [],
	sessionManager,
	modelRegistry,
	isIdle: () => state().idle,
	isProjectTrusted: () => state().trusted,
	hasPendingMessages: () => state().pending,
	getContextUsage: () => call("contextUsage"),
	getSystemPrompt: () => call("prompt.text"),
	abort: () => call("abort"),
	shutdown: () => call("shutdown"),
	compact({ customInstructions = "", onComplete, onError } = {}) {
		start<CompactionResult>("session.compact", customInstructions).then(
			(result) => detached(() => onComplete?.(result)),
			(error) => detached(() => onError?.(error)),
		);
	},
};

const members = Object.getOwnPropertyDescriptors(shared);

/** The members are the object's own, so that `{ ...ctx }` keeps them. */
export function eventContext(signal: Signal): ExtensionContext {
	const get = () => (state().idle ? undefined : signal());
	return Object.defineProperties({}, { ...members, signal: { get, enumerable: true } }) as ExtensionContext;
}

export function toolContext(id: string, signal: Signal): ExtensionToolContext {
	let calls = 0;
	const executeTool: ExtensionToolContext["executeTool"] = (name, args, options) =>
		start("tools.execute", { parent: id, id: `${id}/${++calls}`, name, args }, { signal: options?.signal ?? signal() });
	const tools = () => {
		const active = call<string[]>("tools.active");
		return call<{ name: string }[]>("tools.all").filter(({ name }) => active.includes(name));
	};
	return Object.assign(Object.defineProperty(eventContext(signal), "tools", { get: tools }), { executeTool });
}

/** Pi's ways to go on in the session that replaces the current one. */
interface Replacing {
	setup?: unknown;
	withSession?(ctx: unknown): Promise<void>;
}

export function commandContext(signal: Signal): ExtensionCommandContext {
	const replace = async (name: string, args: object, { setup, withSession }: Replacing = {}) => {
		if (setup) lack("the setup option of ctx.newSession", "use withSession");
		const cancelled = await start<boolean>(name, args);
		if (!cancelled) await withSession?.(Object.assign(commandContext(signal), sender));
		return { cancelled };
	};
	return Object.assign(eventContext(signal), {
		getSystemPromptOptions: () => call("prompt.options"),
		waitForIdle: () => start("waitForIdle", null, { signal: signal() }),
		newSession: (options?: object) => replace("session.new", { ...options }, options),
		fork: (id: string, options?: object) => replace("session.fork", { ...options, id }, options),
		switchSession: (path: string, options?: object) => replace("session.switch", { path }, options),
		navigateTree: (id: string, options?: object) => replace("session.navigate", { ...options, id }),
		reload: () => start("reload"),
	});
}
