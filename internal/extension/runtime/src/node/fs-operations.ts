// Each file operation is written once, as a generator that yields its calls to
// Go. fs.ts runs them blocking and with callbacks, fs-promises.ts as promises.

import { call, start } from "../bridge";
import { isUtf8, toBuffer, toData } from "../data";
import { partial } from "../lacking";
import { fileURLToPath } from "./url";

export type PathLike = string | URL | Buffer;
type Steps<R> = Generator<[name: string, args: object], R, any>;
type Operation = (...args: any[]) => Steps<unknown>;

interface Options {
	encoding?: BufferEncoding | null;
	flag?: string;
	mode?: number;
	recursive?: boolean;
	force?: boolean;
	withFileTypes?: boolean;
	throwIfNoEntry?: boolean;
}

export interface Info {
	name: string;
	mode: number;
	size: number;
	mtimeMs: number;
}

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 };

export function toPath(path: PathLike): string {
	if (typeof path === "string") return path;
	if (typeof path !== "object" || path === null) throw new TypeError(`a path must be a string or a URL, not ${path}`);
	return "href" in path ? fileURLToPath(path) : path.toString();
}

const toOptions = (given?: Options | BufferEncoding | null): Options => (typeof given === "string" ? { encoding: given } : (given ?? {}));

/** Serves as both Node's Stats and its Dirent. */
class Entry {
	name: string;
	mode: number;
	size: number;
	mtimeMs: number;
	mtime: Date;

	constructor(
		info: Info,
		readonly parentPath?: string,
	) {
		({ name: this.name, mode: this.mode, size: this.size, mtimeMs: this.mtimeMs } = info);
		this.mtime = new Date(info.mtimeMs);
	}

	#is(kind: number): boolean {
		return (this.mode & 0o170000) === kind;
	}
	isFile(): boolean {
		return this.#is(0o100000);
	}
	isDirectory(): boolean {
		return this.#is(0o040000);
	}
	isSymbolicLink(): boolean {
		return this.#is(0o120000);
	}
	isFIFO(): boolean {
		return this.#is(0o010000);
	}
	isSocket(): boolean {
		return this.#is(0o140000);
	}
}

partial("fs.Stats", Entry.prototype);

function* step<R = void>(name: string, path: PathLike, args: object = {}): Steps<R> {
	return yield [`fs.${name}`, { path: toPath(path), ...args }];
}

function* unlessMissing<R>(tolerate: boolean | undefined, steps: Steps<R>): Steps<R | undefined> {
	try {
		return yield* steps;
	} catch (error) {
		if (!tolerate || (error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
	}
}

function write(defaultFlag: string) {
	return (path: PathLike, data: string | ArrayBufferView, given?: Options | BufferEncoding) => {
		const { encoding, flag = defaultFlag, mode = 0o666 } = toOptions(given);
		return step("write", path, { ...toData(data, encoding), flag, mode });
	};
}

function stat(name: string) {
	return function* (path: PathLike, { throwIfNoEntry = true }: Options = {}) {
		const info = yield* unlessMissing(!throwIfNoEntry, step<Info>(name, path));
		return info && new Entry(info);
	};
}

export const operations = {
	*readFile(path: PathLike, given?: Options | BufferEncoding) {
		const { encoding } = toOptions(given);
		const content = yield* step<string>("read", path, { utf8: isUtf8(encoding) });
		if (isUtf8(encoding)) return content;
		return encoding ? toBuffer(content).toString(encoding) : toBuffer(content);
	},
	*readdir(path: PathLike, given?: Options | BufferEncoding) {
		const { recursive, withFileTypes } = toOptions(given);
		const found: (string | Entry)[] = [];
		const folders = [""];
		for (const folder of folders) {
			const parent = folder ? `${toPath(path)}/${folder.slice(0, -1)}` : toPath(path);
			for (const info of yield* step<Info[]>("readdir", parent)) {
				const entry = new Entry(info, parent);
				found.push(withFileTypes ? entry : folder + info.name);
				if (recursive && entry.isDirectory()) folders.push(`${folder}${info.name}/`);
			}
		}
		return found;
	},
	writeFile: write("w"),
	appendFile: write("a"),
	stat: stat("stat"),
	lstat: stat("lstat"),
	access: (path: PathLike, mode = 0) => step("access", path, { mode }),
	chmod: (path: PathLike, mode: number) => step("chmod", path, { mode }),
	copyFile: (path: PathLike, to: PathLike, mode = 0) => step("copyfile", path, { to: toPath(to), flag: mode & constants.COPYFILE_EXCL ? "wx" : "w" }),
	mkdir: (path: PathLike, { recursive, mode = 0o777 }: Options = {}) => step("mkdir", path, { recursive, mode }),
	mkdtemp: (prefix: string) => step<string>("mkdtemp", prefix),
	readlink: (path: PathLike) => step<string>("readlink", path),
	realpath: (path: PathLike) => step<string>("realpath", path),
	rename: (path: PathLike, to: PathLike) => step("rename", path, { to: toPath(to) }),
	rm: (path: PathLike, { recursive, force }: Options = {}) => unlessMissing(force, step("rm", path, { recursive })),
	rmdir: (path: PathLike, { recursive }: Options = {}) => step(recursive ? "rm" : "rmdir", path, { recursive }),
	symlink: (target: PathLike, path: PathLike) => step("symlink", path, { to: toPath(target) }),
	unlink: (path: PathLike) => step("unlink", path),
} satisfies Record<string, Operation>;

export function blocking(operation: Operation) {
	return (...args: unknown[]) => {
		const steps = operation(...args);
		let next = steps.next();
		while (!next.done) {
			let result: unknown;
			try {
				result = call(...next.value);
			} catch (error) {
				next = steps.throw(error);
				continue;
			}
			next = steps.next(result);
		}
		return next.value;
	};
}

export function promised(operation: Operation) {
	return async (...args: unknown[]) => {
		const steps = operation(...args);
		let next = steps.next();
		while (!next.done) {
			next = await start<unknown>(...next.value).then(
				(result) => steps.next(result),
				(error) => steps.throw(error),
			);
		}
		return next.value;
	};
}
