import { EventEmitter } from "node:events";
import type { Readable } from "node:stream";

/** Reads a stream by lines, as events or with `for await`. It cannot ask questions: ctx.ui does. */
class Interface extends EventEmitter {
	#closed = false;

	constructor(input: Readable) {
		super();
		const decoder = new TextDecoder();
		let rest = "";
		input.on("data", (piece: string | Uint8Array) => {
			const lines = (typeof piece === "string" ? piece : decoder.decode(piece, { stream: true })).split("\n");
			lines[0] = rest + lines[0];
			rest = lines.pop() ?? "";
			for (const line of lines) this.#line(line);
		});
		input.on("end", () => {
			if (rest) this.#line(rest);
			this.close();
		});
		input.on("error", (error) => this.emit("error", error));
	}

	#line(line: string): void {
		if (!this.#closed) this.emit("line", line.endsWith("\r") ? line.slice(0, -1) : line);
	}

	close(): void {
		if (this.#closed) return;
		this.#closed = true;
		this.emit("close");
	}

	async *[Symbol.asyncIterator](): AsyncGenerator<string> {
		const lines: string[] = [];
		let failure: unknown;
		let wake = () => {};
		this.on("line", (line) => (lines.push(line), wake()));
		this.on("error", (error) => ((failure = error), wake()));
		this.on("close", () => wake());
		while (lines.length > 0 || !this.#closed) {
			if (lines.length > 0) yield* lines.splice(0);
			else if (failure) throw failure;
			else await new Promise<void>((resolve) => (wake = resolve));
		}
	}
}

export const createInterface = ({ input }: { input: Readable }) => new Interface(input);
