import { call } from "../bridge";
import { host } from "../pi/extension";

/** The version of Pi whose extension API pcop follows. */
export const VERSION = "1.11.0";
export const CONFIG_DIR_NAME = ".pi";

export const getAgentDir = () => host.agentDir;
export const defineTool = <T>(tool: T) => tool;
export const isToolCallEventType = (name: string, event: { toolName: string }) => event.toolName === name;

export function parseFrontmatter(text: string): { frontmatter: object; body: string } {
	const whole = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
	const found = /^---\n(?:(.*?)\n)?---[^\n]*(.*)$/s.exec(whole);
	if (!found) return { frontmatter: {}, body: whole };
	return { frontmatter: call<object | undefined>("text.yaml", found[1] ?? "") ?? {}, body: found[2].trim() };
}

const queues = new Map<string, Promise<unknown>>();

/** Runs the changes that extensions make to one file one after another. */
export function withFileMutationQueue<T>(path: string, change: () => Promise<T>): Promise<T> {
	const file = call<string>("realPath", path);
	const result = (queues.get(file) ?? Promise.resolve()).then(change);
	const done = result.catch(() => {}).then(() => queues.get(file) === done && queues.delete(file)) as Promise<unknown>;
	queues.set(file, done);
	return result;
}

/** The other exports load when they are named. */
export function missing(name: string): unknown {
	const [, tool] = /^is(Bash|Read|Edit|Write|Grep|Find|Ls)ToolResult$/.exec(name) ?? [];
	if (tool) return (event: { toolName: string }) => event.toolName === tool.toLowerCase();
	const [, builtin] = /^create(Bash|Read|Edit|Write|Grep|Find|Ls)Tool(?:Definition)?$/.exec(name) ?? [];
	if (builtin) return (require("./builtin-tools") as typeof import("./builtin-tools")).creator(builtin.toLowerCase());
	return require("./truncate")[name] ?? require("./messages")[name] ?? require("./borders")[name];
}
