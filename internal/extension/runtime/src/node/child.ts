// A running child. It is a module of its own because streams are costly to load.

import { EventEmitter } from "node:events";
import { Readable, Writable } from "node:stream";
import { call, detached, start } from "../bridge";
import { toBuffer, toData } from "../data";
import type { Exit } from "../pi/api";
import { ending, type Parsed, startError } from "./child_process";

let lastId = 0;

export class ChildProcess extends EventEmitter {
	readonly stdin: Writable | null = null;
	readonly stdout: Readable | null;
	readonly stderr: Readable | null;
	exitCode: number | null = null;
	signalCode: string | null = null;
	killed = false;
	#killer = new AbortController();

	constructor({ request, options }: Parsed) {
		super();
		const { stdio = "pipe", signal } = options;
		const modes = [0, 1, 2].map((fd) => (typeof stdio === "string" ? stdio : (stdio[fd] ?? "pipe")));
		const id = modes[0] === "pipe" ? ++lastId : 0;
		let ended = false;
		if (id) {
			this.stdin = new Writable({
				write: (piece, _encoding, done) => (ended ? done() : void start("child.write", { id, input: toData(piece) }).then(() => detached(done))),
				final: (done) => done(void (ended || call("child.end", { id }))),
			});
		}
		const outputs = modes.map((mode, fd) => (fd > 0 && mode === "pipe" ? new Readable({ read() {} }) : null));
		[, this.stdout, this.stderr] = outputs;

		const onProgress = ([fd, base64]: [number, string]) => (modes[fd] === "inherit" ? call("process.write", { base64 }) : outputs[fd]?.push(toBuffer(base64)));
		if (signal?.aborted) this.kill();
		signal?.addEventListener("abort", () => this.kill());
		queueMicrotask(() => this.emit("spawn"));
		detached(async () => {
			const exit = await start<Exit, [number, string]>("child.spawn", { ...request, id }, { signal: this.#killer.signal, onProgress });
			ended = true;
			call("child.forget", { id });
			await this.#finish(exit, signal);
		});
	}

	async #finish(exit: Exit, signal?: AbortSignal): Promise<void> {
		const { status, signal: name } = exit.failure ? { status: -2, signal: null } : ending(exit);
		this.exitCode = status;
		this.signalCode = name;
		if (exit.failure) detached(() => this.emit("error", startError(exit)));
		else if (signal?.aborted) detached(() => this.emit("error", new DOMException("The operation was aborted", "AbortError")));
		if (!exit.failure) detached(() => this.emit("exit", status, name));
		for (const stream of [this.stdout, this.stderr]) stream?.push(null);
		// By the next turn of the loop, streams that are being read have handed over their data.
		await new Promise(setImmediate);
		this.emit("close", status, name);
	}

	/** Ends the child's process group: politely, then by force, whichever signal is named. */
	kill(): boolean {
		this.#killer.abort();
		return (this.killed = true);
	}

	ref(): void {}
	unref(): void {}
}
