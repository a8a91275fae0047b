// Calls between JavaScript and Go. The other half is package js.

/** An error as it crosses to or from Go. */
export interface Thrown {
	message: string;
	stack?: string;
	code?: string;
}

export interface StartOptions<P> {
	signal?: AbortSignal;
	onProgress?: (value: P) => void;
}

/** Gives the signal of one call from Go. It is made on first use, as most calls never need one. */
export type Signal = () => AbortSignal;

/** What Go may call. */
export type Method = (args: any, signal: Signal) => unknown;

export const methods: Record<string, Method> = {};

/** Set by the extension host. */
export const trouble = {
	/** Gets what was thrown where no extension is awaited, and returns it as the user is told. */
	uncaught: (_error: unknown): string | undefined => undefined,
	/** Gets the reason and the stack when Go had to cut code off. */
	overrun(_why: string, _stack: string): void {},
	/** Gets the signal of a call that Go has given up waiting for. */
	overdue(_signal: Signal): void {},
};

interface Pending {
	resolve(value: any): void;
	reject(error: Error): void;
	onProgress?: (value: any) => void;
}

const pending = new Map<number, Pending>();
const served = new Map<number, { signal: Signal; abort(): void }>();
let lastId = 0;

const encode = (value: unknown) => JSON.stringify(value) ?? "null";
const decode = (data: string) => JSON.parse(data || "null") ?? undefined;

function adopt(error: Error, thrown: Thrown): Error {
	error.message = thrown.message;
	return thrown.code ? Object.assign(error, { code: thrown.code }) : error;
}

export function describe(error: unknown): Thrown {
	if (!(error instanceof Error)) return { message: String(error) };
	return { message: error.name === "Error" ? error.message : `${error.name}: ${error.message}`, stack: error.stack };
}

/** Runs a Go function and waits for it. Go's null arrives as undefined. */
export function call<R = void>(name: string, args?: unknown): R {
	const reply = __send("block", 0, name, encode(args));
	const value = decode(reply.slice(1));
	if (reply[0] === "E") throw adopt(new Error(), value);
	return value;
}

/** Runs a Go function in the background. An abort ends its context; it still decides its own result. */
export function start<R = void, P = never>(name: string, args?: unknown, options: StartOptions<P> = {}): Promise<R> {
	const { signal, onProgress } = options;
	const id = ++lastId;
	const origin = new Error(); // made now, so that its stack has the caller's line
	const cancel = () => __send("cancel", id, "", "");
	return new Promise<R>((resolve, reject) => {
		__send("start", id, name, encode(args));
		pending.set(id, { resolve, reject: (thrown) => reject(adopt(origin, thrown)), onProgress });
		if (signal?.aborted) cancel();
		signal?.addEventListener("abort", cancel);
	}).finally(() => signal?.removeEventListener("abort", cancel));
}

/** Runs a callback that nobody awaits, and reports its failure. */
export function detached(callback: () => unknown): void {
	try {
		callback();
	} catch (error) {
		trouble.uncaught(error);
	}
}

/** The promises that are rejected and have no handler yet. They get until the next turn of the loop. */
const unhandled = new Set<Promise<unknown>>();
let checking = false;

function checkRejections(): void {
	checking = false;
	for (const promise of [...unhandled]) promise.catch(trouble.uncaught);
}

Object.defineProperties(globalThis, {
	__handled: { set: (promise: Promise<unknown>) => void unhandled.delete(promise) },
	__rejected: {
		set(promise: Promise<unknown>) {
			unhandled.add(promise);
			if (!checking) __send("check", 0, "", "");
			checking = true;
		},
	},
});

async function serve(id: number, name: string, data: string): Promise<void> {
	let made: AbortController | undefined;
	const controller = () => (made ??= new AbortController());
	const signal = () => controller().signal;
	served.set(id, { signal, abort: () => controller().abort() });
	try {
		const value = await methods[name](decode(data), signal);
		__send("return", id, "", encode(value));
	} catch (error) {
		__send("throw", id, "", encode(describe(error === null ? trouble.uncaught(error) : error))); // null: the memory is full
	} finally {
		served.delete(id);
	}
}

/** Handles one message from Go. */
export function receive(kind: string, id: number, name: string, data: string): void {
	switch (kind) {
		case "call":
			return void serve(id, name, data);
		case "abort":
			return served.get(id)?.abort();
		case "overdue": {
			const signal = served.get(id)?.signal;
			return signal && trouble.overdue(signal);
		}
		case "progress":
			return detached(() => pending.get(id)?.onProgress?.(decode(data)));
		case "resolve":
		case "reject":
			pending.get(id)?.[kind](decode(data));
			return void pending.delete(id);
		case "check":
			return checkRejections();
		case "overrun":
			return trouble.overrun(name, data);
	}
}
