// pcop's extension for Pi. It has pcop judge each tool call and run commands
// and, in a job, also run the file tools and pay for each request.
//
// It decides nothing itself, and fails closed: with no answer from pcop, a call
// is blocked and a job's Pi exits.

import { spawn } from "node:child_process";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import {
	type AgentToolResult,
	createBashToolDefinition,
	createEditToolDefinition,
	createFindToolDefinition,
	createGrepToolDefinition,
	createLsToolDefinition,
	createReadToolDefinition,
	createWriteToolDefinition,
	type ExtensionAPI,
	type ExtensionContext,
	type ProviderConfig,
	type ToolDefinition,
} from "@earendil-works/pi-coding-agent";

/** `pcop install pi` puts the binary's path here. It is empty in the copy that a job loads. */
const installedPcop: string = "";

type Result = AgentToolResult<unknown>;
type Call = { id: string; name: string; args: unknown; approved?: boolean; env?: string[] };

/** What can be asked of pcop: each method's parameters and answer. */
interface Methods {
	judge: [Call, { refusal?: string; question?: string }];
	run: [Call, Result];
	setup: [null, { tools: string[]; instructions: string; providers: Record<string, ProviderConfig> }];
	hello: [{ model: ExtensionContext["model"]; usable: boolean }, null];
	request: [{ model: ExtensionContext["model"]; system: string; tools: unknown[]; messages: unknown[]; summary: boolean }, { maxTokens: number }];
	ended: [Call & { content: Result["content"]; failed: boolean }, Result["content"]];
}

type Answer = { id: number; result?: unknown; update?: Result; error?: string };

/** A Link carries questions to pcop and answers back, as lines of JSON. */
class Link {
	private readonly waiting = new Map<number, (answer: Answer) => void>();
	private readonly output: Writable;
	private lastId = 0;
	broken?: string;

	constructor(input: Readable, output: Writable) {
		this.output = output;
		createInterface({ input })
			.on("line", (line) => {
				const answer: Answer = JSON.parse(line);
				this.waiting.get(answer.id)?.(answer);
			})
			.on("error", (error: Error) => this.fail(error.message));
		output.on("error", (error) => this.fail(error.message));
	}

	fail(why: string) {
		this.broken ??= `not run, as pcop cannot be asked (${why}). \`pcop install pi\` repairs that, and \`pcop uninstall pi\` removes the guard`;
		for (const [id, settle] of this.waiting) settle({ id, error: this.broken });
	}

	ask<M extends keyof Methods>(method: M, params: Methods[M][0], signal?: AbortSignal, onUpdate?: (partial: Result) => void) {
		return new Promise<Methods[M][1]>((resolve, reject) => {
			if (this.broken) throw new Error(this.broken);
			signal?.throwIfAborted();
			const id = ++this.lastId;
			const abort = () => this.output.write(`${JSON.stringify({ id, method: "abort" })}\n`);
			signal?.addEventListener("abort", abort);
			this.waiting.set(id, ({ result, update, error }) => {
				if (update) return onUpdate?.(update);
				this.waiting.delete(id);
				signal?.removeEventListener("abort", abort);
				if (error) reject(new Error(error));
				else resolve(result as Methods[M][1]);
			});
			this.output.write(`${JSON.stringify({ id, method, params })}\n`);
		});
	}
}

const builtins: Record<string, (cwd: string) => object> = {
	bash: createBashToolDefinition,
	edit: createEditToolDefinition,
	find: createFindToolDefinition,
	grep: createGrepToolDefinition,
	ls: createLsToolDefinition,
	read: createReadToolDefinition,
	write: createWriteToolDefinition,
};

/** The variables that Pi's own bash sets, and that its prompt tells the model of. */
function sessionEnv({ sessionManager, model, thinkingLevel }: ExtensionContext) {
	return Object.entries({
		PI_SESSION_ID: sessionManager.getSessionId(),
		PI_SESSION_FILE: sessionManager.getSessionFile(),
		PI_PROVIDER: model?.provider,
		PI_MODEL: model?.id,
		PI_REASONING_LEVEL: thinkingLevel,
	}).flatMap(([name, value]) => (value ? [`${name}=${value}`] : []));
}

/** Has pcop judge every call. The function returned has it run a built-in tool too. */
function guard(pi: ExtensionAPI, link: (ctx: ExtensionContext) => Link) {
	const approved = new Map<string, string>(); // a call's id, to the arguments that the user agreed to

	pi.on("tool_call", async ({ toolCallId: id, toolName: name, input: args }, ctx) => {
		let verdict = await link(ctx).ask("judge", { id, name, args });
		if (verdict.question && ctx.hasUI && (await ctx.ui.confirm("Allow this?", verdict.question))) {
			approved.set(id, JSON.stringify(args));
			verdict = await link(ctx).ask("judge", { id, name, args, approved: true });
		}
		return verdict.refusal ? { block: true, reason: verdict.refusal } : undefined;
	});
	pi.on("tool_execution_end", ({ toolCallId }) => void approved.delete(toolCallId));

	// pcop judges a call again as it runs it, since a later extension may have rewritten it.
	return (name: string, cwd: string) =>
		pi.registerTool({
			...(builtins[name](cwd) as ToolDefinition),
			outputSchema: undefined,
			executionMode: name === "edit" || name === "write" ? "sequential" : undefined,
			execute: (id, args, signal, onUpdate, ctx) =>
				link(ctx).ask("run", { id, name, args, approved: approved.get(id) === JSON.stringify(args), env: sessionEnv(ctx) }, signal, onUpdate),
		});
}

/** For Pi as the user runs it: pcop is a child process, from the first call on. */
function everyday(pi: ExtensionAPI) {
	let running: { link: Link; input: Writable } | undefined;
	const takeOver = guard(pi, ({ cwd }) => {
		if (!running || running.link.broken) {
			const child = spawn(installedPcop, ["pi-bridge"], { cwd, detached: true });
			const link = new Link(child.stdout, child.stdin);
			let said = "";
			child.stderr.on("data", (data) => (said += data));
			child.on("error", (error) => link.fail(error.message)).on("close", () => link.fail(said.trim() || "it has ended"));
			running = { link, input: child.stdin };
		}
		return running.link;
	});
	pi.on("session_start", (_, { cwd }) => {
		// A bash that another extension provides stays. Its calls are still judged.
		if (!pi.getAllTools().some((tool) => tool.name === "bash" && tool.sourceInfo.source === "builtin")) return;
		const active = pi.getActiveTools();
		takeOver("bash", cwd);
		pi.setActiveTools(active);
	});
	pi.on("session_shutdown", () => {
		running?.input.end();
		running = undefined;
	});
}

/** Lowers the output limit of a request, under whichever name its API has for it. */
function limitOutput(payload: unknown, most: number) {
	type Fields = Record<string, unknown>;
	const body = payload as Fields;
	for (const fields of [body, body.config, body.inferenceConfig] as (Fields | undefined)[]) {
		for (const name of ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"]) {
			if (typeof fields?.[name] === "number") fields[name] = Math.min(fields[name], most);
		}
	}
	const thinking = body.thinking as Fields | undefined; // its budget must stay below the limit
	if (typeof thinking?.budget_tokens === "number" && thinking.budget_tokens >= most) thinking.budget_tokens = Math.floor(most / 2);
}

/** Lowers the output limit of a summary, whose request no handler sees. The function returned undoes that. */
function limitModel(model: { maxTokens: number }, most: number) {
	const own = model.maxTokens;
	model.maxTokens = most;
	return () => void (model.maxTokens = own);
}

/** For a job: pcop is the parent, at the other end of descriptor 3. */
async function job(pi: ExtensionAPI) {
	// Pi goes on after a handler has thrown, and would then send the request.
	const exit = (why: unknown): never => {
		console.error(String(why));
		process.exit(1);
	};
	const socket = new Socket({ fd: 3 }).on("close", () => exit("pcop has hung up"));
	const link = new Link(socket, socket);
	const setup = await link.ask("setup", null);
	for (const [name, config] of Object.entries(setup.providers)) pi.registerProvider(name, config);

	const takeOver = guard(pi, () => link);
	pi.on("session_start", async (_, { cwd, model, modelRegistry }) => {
		try {
			// At this point a tool replaces another extension's of its name, and does not clash with it.
			for (const name of setup.tools) takeOver(name, cwd);
			// Pi started with its defaults off, which takes in tools that pcop does not have, such as codemode.
			const defaults = (pi.getSettings().defaultTools ?? []).map((name) => name.replace(/^\+/, "")).filter((name) => !(name in builtins));
			pi.setActiveTools([...new Set([...setup.tools, ...pi.getActiveTools(), ...defaults])]);
			await link.ask("hello", { model, usable: model !== undefined && modelRegistry.hasConfiguredAuth(model) });
		} catch (error) {
			exit(error);
		}
	});
	pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: `${systemPrompt}\n\n${setup.instructions}` }));
	pi.on("session_shutdown", () => void socket.unref());

	let maxTokens = 0;
	let restore = () => {};
	const pay = async (ctx: ExtensionContext, messages: unknown[], summaries = 0) => {
		try {
			restore();
			const model = ctx.model && { ...ctx.model, maxTokens: ctx.model.maxTokens * (summaries || 1) };
			const active = pi.getActiveTools();
			const tools = pi.getAllTools().filter(({ name }) => active.includes(name));
			({ maxTokens } = await link.ask("request", { model, system: ctx.getSystemPrompt(), tools, messages, summary: summaries > 0 }));
			if (summaries > 0 && maxTokens > 0 && ctx.model) restore = limitModel(ctx.model, Math.floor(maxTokens / summaries));
		} catch (error) {
			exit(error);
		}
	};
	pi.on("context", ({ messages }, ctx) => pay(ctx, messages));
	pi.on("session_before_compact", ({ preparation: { messagesToSummarize: history, turnPrefixMessages: turn } }, ctx) =>
		pay(ctx, [...history, ...turn], history.length > 0 && turn.length > 0 ? 2 : 1),
	);
	pi.on("before_provider_request", ({ payload }) => {
		if (maxTokens > 0) limitOutput(payload, maxTokens);
		return payload;
	});
	pi.on("cache_warming_decision", () => ({ action: "stop" })); // it would spend with no leave

	// pcop has the last word on a result. That goes on its message, as a refused call has no tool_result event.
	const calls = new Map<string, unknown>(); // a call's id, to its arguments
	const results = new Map<string, Result["content"]>();
	pi.on("tool_execution_start", ({ toolCallId, args }) => void calls.set(toolCallId, args));
	pi.on("tool_execution_end", async ({ toolCallId: id, toolName: name, result, isError: failed }) => {
		results.set(id, await link.ask("ended", { id, name, args: calls.get(id) ?? {}, content: result.content, failed }).catch(exit));
	});
	pi.on("message_end", ({ message }) => {
		if (message.role === "toolResult") return { message: { ...message, content: results.get(message.toolCallId) ?? message.content } };
	});
}

export default function (pi: ExtensionAPI) {
	if (!installedPcop) return job(pi);
	const jobsCopy = process.env.PCOP_BRIDGE; // a job's Pi has that one, but a Pi that it starts only inherits the variable
	if (!jobsCopy || !process.argv.includes(jobsCopy)) everyday(pi);
}
