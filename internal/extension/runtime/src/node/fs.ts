import type { Boot } from "../boot";
import { call, detached, start } from "../bridge";
import { toBuffer, toData } from "../data";
import { lack } from "../lacking";
import { blocking, constants, type Info, operations, type PathLike, promised, toPath } from "./fs-operations";

const CHUNK = 64 * 1024;

const streams = () => require("node:stream") as typeof import("node:stream");

function existsSync(path: PathLike): boolean {
	try {
		call("fs.access", { path: toPath(path) });
		return true;
	} catch {
		return false;
	}
}

function createReadStream(path: PathLike, given?: BufferEncoding | { encoding?: BufferEncoding; start?: number; end?: number }) {
	const { encoding, start: first = 0, end = Infinity } = typeof given === "string" ? { encoding: given } : (given ?? {});
	let offset = first;
	return new (streams().Readable)({
		encoding,
		autoDestroy: true,
		read() {
			if (offset > end) return void this.push(null);
			start<string>("fs.read", { path: toPath(path), offset, length: Math.min(CHUNK, end + 1 - offset) }).then(
				(base64) => {
					const piece = toBuffer(base64);
					offset += piece.length;
					detached(() => this.push(piece.length > 0 ? piece : null));
				},
				(error) => detached(() => this.destroy(error)),
			);
		},
	});
}

function createWriteStream(path: PathLike, given?: BufferEncoding | { flags?: string; mode?: number }) {
	const { flags = "w", mode = 0o666 } = typeof given === "object" ? given : {};
	const write = (flag: string, data: string | Buffer) => start("fs.write", { path: toPath(path), flag, mode, ...toData(data) });
	const opened = write(flags, "");
	const stream = new (streams().Writable)({
		autoDestroy: true,
		write: (piece, _encoding, done) => void opened.then(() => write("a", piece)).then(() => detached(done), done),
		final: (done) => void opened.then(() => detached(done)),
	});
	opened.catch((error) => detached(() => stream.destroy(error)));
	return stream;
}

type WatchListener = (event: string, name: string) => unknown;

function watch(target: PathLike, ...rest: [WatchListener?] | [{ recursive?: boolean; signal?: AbortSignal }, WatchListener?]) {
	const options = typeof rest[0] === "object" ? rest[0] : {};
	if (options.recursive) lack("a recursive fs.watch");
	const path = toPath(target);
	const info = call<Info>("fs.stat", { path });
	const now = (info.mode & 0o170000) === 0o040000 ? call<Info[]>("fs.readdir", { path }) : [info];

	const { EventEmitter } = require("node:events") as typeof import("node:events");
	const closer = new AbortController();
	const watcher = Object.assign(new EventEmitter(), { close: () => closer.abort(), ref: () => watcher, unref: () => watcher }) as NodeJS.EventEmitter;
	const listener = rest.at(-1);
	if (typeof listener === "function") watcher.on("change", (event, name) => detached(() => listener(event, name)));
	options.signal?.addEventListener("abort", () => closer.abort());
	const onProgress = (change: string[]) => closer.signal.aborted || watcher.emit("change", ...change);
	detached(() => start("fs.watch", { path, text: JSON.stringify(now) }, { signal: closer.signal, onProgress }));
	return watcher;
}

module.exports = {
	constants,
	existsSync,
	createReadStream,
	createWriteStream,
	watch,
	get promises() {
		return (require("../boot") as Boot).requirePublic("node:fs/promises");
	},
};

for (const [name, operation] of Object.entries(operations)) {
	module.exports[`${name}Sync`] = blocking(operation);
	module.exports[name] = (...args: unknown[]) => {
		const done = args.pop() as (error: unknown, value?: unknown) => unknown;
		promised(operation)(...args).then(
			(value) => detached(() => done(null, value)),
			(error) => detached(() => done(error)),
		);
	};
}
