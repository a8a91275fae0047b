// createBashTool and its relatives: pcop's own tools, for extensions to wrap.

import type { AgentToolResult, BashOperations, BashToolOptions, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { call, start } from "../bridge";
import { toData } from "../data";
import { lack } from "../lacking";
import { host } from "../pi/extension";
import { truncateTail } from "./truncate";

/** A file system that stands in for the local one, such as another machine's. */
interface FileOperations {
	access?(path: string): Promise<void>;
	mkdir?(path: string): Promise<void>;
	readFile(path: string): Promise<Buffer>;
	writeFile(path: string, content: string): Promise<void>;
}

type Options = Omit<BashToolOptions, "operations"> & { operations?: unknown };
type Args = Record<string, any>;

const paths = () => require("node:path") as typeof import("node:path");
const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
const textResult = (text: string): AgentToolResult => ({ content: [{ type: "text", text }], details: undefined });

export async function runWith(operations: BashOperations, command: string, cwd: string, options: { signal?: AbortSignal; timeout?: number }) {
	const decoder = new TextDecoder();
	let all = "";
	const { exitCode } = await operations.exec(command, cwd, { ...options, onData: (data) => void (all += decoder.decode(data, { stream: true })) });
	const { content, truncated } = truncateTail(all + decoder.decode());
	return { output: content, truncated, exitCode: exitCode ?? undefined, cancelled: options.signal?.aborted ?? false };
}

/** Writes the folder and the variables into the script, where the firewall sees them too. */
function script({ command, cwd, env }: { command: string; cwd: string; env?: Record<string, string | undefined> }): string {
	const lines = cwd === host.cwd ? [] : [`cd ${quote(cwd)} || exit`];
	for (const name of env ? new Set([...Object.keys(env), ...Object.keys(process.env)]) : []) {
		const value = env?.[name];
		if (value !== process.env[name]) lines.push(value === undefined ? `unset ${quote(name)}` : `export ${quote(`${name}=${value}`)}`);
	}
	return [...lines, command].join("\n");
}

async function elsewhere(name: string, args: Args, path: string, files: FileOperations): Promise<AgentToolResult> {
	if (name === "write") {
		await files.mkdir?.(paths().dirname(path));
		await files.writeFile(path, args.content);
		return textResult(`Wrote ${args.path}`);
	}
	if (name !== "read" && name !== "edit") lack(`the operations option of the ${name} tool`);
	await files.access?.(path);
	const { result, text } = await start<{ result: AgentToolResult; text: string }>("tools.onCopy", { name, args, ...toData(await files.readFile(path)) });
	if (name === "edit") await files.writeFile(path, text);
	return result;
}

export function creator(name: string) {
	return (cwd: string, { operations, commandPrefix, spawnHook }: Options = {}): ToolDefinition => ({
		...call<Pick<ToolDefinition, "name" | "description" | "parameters">>("tools.describe", name),
		label: name,
		async execute(id, params, signal, onUpdate) {
			let args = params as Args;
			if (name === "bash") {
				const command = commandPrefix ? `${commandPrefix}\n${args.command}` : args.command;
				const spawn = spawnHook ? spawnHook({ command, cwd, env: { ...process.env } }) : { command, cwd };
				if (operations) {
					const { output, exitCode } = await runWith(operations as BashOperations, spawn.command, spawn.cwd, { signal, timeout: args.timeout });
					if (exitCode !== 0) throw new Error(`${output}\n\nCommand exited with code ${exitCode}`.trimStart());
					return textResult(output || "(no output)");
				}
				args = { ...args, command: script(spawn) };
			} else if (operations || cwd !== host.cwd) {
				const path = paths().resolve(cwd, args.path ?? ".");
				if (operations) return elsewhere(name, args, path, operations as FileOperations);
				args = { ...args, path };
			}
			return start("tools.builtin", { id, name, args }, { signal, onProgress: onUpdate });
		},
	});
}
