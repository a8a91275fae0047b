// Every child goes through pcop's runner: the firewall, the sandbox and hidden keys apply.

import { call, detached } from "../bridge";
import { toBuffer, toData } from "../data";
import type { Exit } from "../pi/api";
import type { ChildProcess } from "./child";
import { assigned } from "./process";
import { promisify } from "./util";

export interface Options {
	cwd?: string;
	env?: Record<string, string | undefined>;
	shell?: boolean | string;
	stdio?: string | (string | null)[];
	timeout?: number;
	signal?: AbortSignal;
	input?: string | Uint8Array;
	encoding?: BufferEncoding | "buffer" | null;
	maxBuffer?: number;
}

type Callback = (error: Error | null, stdout: string | Buffer, stderr: string | Buffer) => unknown;

const MAX_BUFFER = 1024 * 1024;

/** Sorts out Node's optional arguments: (file, args?, options?, callback?). */
function parse(file: string, rest: unknown[], shell = false) {
	const args = (rest.find(Array.isArray) ?? []) as string[];
	const options = (rest.find((value) => value && typeof value === "object" && !Array.isArray(value)) ?? {}) as Options;
	const callback = rest.find((value) => typeof value === "function") as Callback | undefined;
	const line = [file, ...args].join(" ");
	const argv = shell || options.shell ? [typeof options.shell === "string" ? options.shell : "/bin/sh", "-c", line] : [file, ...args.map(String)];
	const env = options.env ? Object.entries(options.env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`)) : assigned();
	return { line, options, callback, request: { argv, env, onlyEnv: !!options.env, cwd: options.cwd, timeout: options.timeout } };
}

export type Parsed = ReturnType<typeof parse>;

export const startError = (exit: Exit) => Object.assign(new Error(exit.stderr), { code: exit.failure });
export const ending = ({ killed, code }: Exit) => (killed ? { status: null, signal: "SIGTERM" } : { status: code, signal: null });

function runSync({ request, options }: Parsed) {
	const { encoding, input, maxBuffer = MAX_BUFFER } = options;
	const text = encoding === "utf8" || encoding === "utf-8";
	const exit = call<Exit>("child.run", { ...request, input: input && toData(input), maxBuffer: Math.min(maxBuffer, 2 ** 30), binary: !text });
	if (exit.failure) return { status: null, signal: null, stdout: null, stderr: null, error: startError(exit) };
	const decode = (output: string | null) => {
		if (text) return output;
		return encoding && encoding !== "buffer" ? toBuffer(output ?? "").toString(encoding) : toBuffer(output ?? "");
	};
	const code = exit.truncated ? "ENOBUFS" : exit.killed && "ETIMEDOUT";
	const error = code ? Object.assign(new Error(`spawnSync ${request.argv[0]} ${code}`), { code }) : undefined;
	return { ...ending(exit), stdout: decode(exit.stdout), stderr: decode(exit.stderr), error };
}

function outputOf(parsed: Parsed) {
	const { error, ...result } = runSync(parsed);
	if (error || result.status !== 0) throw Object.assign(error ?? new Error(`Command failed: ${parsed.line}\n${result.stderr}`), result);
	return result.stdout;
}

export const spawnSync = (file: string, ...rest: unknown[]) => runSync(parse(file, rest));
export const execFileSync = (file: string, ...rest: unknown[]) => outputOf(parse(file, rest));
export const execSync = (command: string, ...rest: unknown[]) => outputOf(parse(command, rest, true));

const launch = (parsed: Parsed) => new (require("./child") as typeof import("./child")).ChildProcess(parsed);

export const spawn = (file: string, ...rest: unknown[]) => launch(parse(file, rest));

function collect(parsed: Parsed): ChildProcess {
	const { line, callback, options } = parsed;
	const { encoding = "utf8", maxBuffer = MAX_BUFFER } = options;
	const child = launch(parsed);
	let failure: Error | undefined;
	const outputs = [child.stdout, child.stderr].map((stream) => {
		const pieces: Buffer[] = [];
		let size = 0;
		stream?.on("data", (piece: Buffer) => {
			if ((size += piece.length) <= maxBuffer) return void pieces.push(piece);
			failure ??= Object.assign(new RangeError("maxBuffer length exceeded"), { code: "ERR_CHILD_PROCESS_STDIO_MAXBUFFER" });
			child.kill();
		});
		return () => (encoding && encoding !== "buffer" ? Buffer.concat(pieces).toString(encoding) : Buffer.concat(pieces));
	});
	child.on("error", (error) => (failure ??= error));
	child.on("close", (code, signal) => {
		const [stdout, stderr] = outputs.map((output) => output());
		if (code !== 0) failure ??= Object.assign(new Error(`Command failed: ${line}\n${stderr}`), { code, signal, killed: signal !== null, cmd: line });
		detached(() => callback?.(failure ?? null, stdout, stderr));
	});
	return child;
}

function collector(shell: boolean) {
	const run = (file: string, ...rest: unknown[]) => collect(parse(file, rest, shell));
	const promised = (file: string, ...rest: unknown[]) =>
		new Promise((resolve, reject) => {
			const done: Callback = (error, stdout, stderr) => (error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr }));
			run(file, ...rest, done);
		});
	return Object.assign(run, { [promisify.custom]: promised });
}

export const exec = collector(true);
export const execFile = collector(false);
