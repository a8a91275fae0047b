import { start } from "../bridge";
import { concat, encodeUtf8, toBytes, toData } from "../data";

type HeadersInit = Iterable<readonly string[]> | Record<string, string>;
type BodyInit = string | ArrayBuffer | ArrayBufferView;

export class Headers {
	#values = new Map<string, string>();

	constructor(init: HeadersInit = []) {
		for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) this.append(name, value);
	}

	get = (name: string) => this.#values.get(name.toLowerCase()) ?? null;
	has = (name: string) => this.#values.has(name.toLowerCase());
	set = (name: string, value: string) => void this.#values.set(name.toLowerCase(), String(value));
	append = (name: string, value: string) => this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
	delete = (name: string) => void this.#values.delete(name.toLowerCase());
	forEach = (visit: (value: string, name: string) => void) => this.#values.forEach((value, name) => visit(value, name));
	entries = () => this.#values.entries();
	keys = () => this.#values.keys();
	values = () => this.#values.values();
	[Symbol.iterator] = this.entries;
}

/** A body that can be read while it arrives. */
class Body {
	#pieces: Uint8Array[] = [];
	#end: { error?: unknown } | undefined;
	#wake = () => {};

	constructor(readonly cancel: () => Promise<void> = async () => {}) {}

	push(piece: Uint8Array): void {
		this.#pieces.push(piece);
		this.#wake();
	}

	close(error?: unknown): void {
		this.#end = { error };
		this.#wake();
	}

	async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
		while (this.#pieces.length > 0 || !this.#end) {
			if (this.#pieces.length > 0) yield* this.#pieces.splice(0);
			else await new Promise<void>((resolve) => (this.#wake = resolve));
		}
		if (this.#end.error) throw this.#end.error;
	}

	getReader() {
		const pieces = this[Symbol.asyncIterator]();
		return { read: () => pieces.next(), cancel: this.cancel, releaseLock() {} };
	}
}

interface Head {
	status?: number;
	statusText?: string;
	headers?: HeadersInit;
	url?: string;
}

export class Response {
	readonly body: Body;
	readonly status: number;
	readonly statusText: string;
	readonly headers: Headers;
	readonly url: string;
	readonly ok: boolean;
	bodyUsed = false;

	constructor(body?: Body | BodyInit | null, head: Head = {}) {
		this.body = body instanceof Body ? body : new Body();
		if (!(body instanceof Body)) {
			if (body) this.body.push(typeof body === "string" ? encodeUtf8(body) : toBytes(body));
			this.body.close();
		}
		this.status = head.status ?? 200;
		this.statusText = head.statusText ?? "";
		this.headers = new Headers(head.headers);
		this.url = head.url ?? "";
		this.ok = this.status >= 200 && this.status < 300;
	}

	async bytes(): Promise<Uint8Array<ArrayBuffer>> {
		if (this.bodyUsed) throw new TypeError("the body has already been read");
		this.bodyUsed = true;
		const pieces = [];
		for await (const piece of this.body) pieces.push(piece);
		return concat(pieces);
	}

	arrayBuffer = async () => (await this.bytes()).buffer;
	text = async () => new TextDecoder().decode(await this.bytes());
	json = async () => JSON.parse(await this.text());
}

interface RequestInit {
	method?: string;
	headers?: HeadersInit;
	body?: BodyInit | URLSearchParams | null;
	redirect?: string;
	signal?: AbortSignal | null;
}

function encodeBody(body: RequestInit["body"], headers: Headers) {
	if (body === undefined || body === null) return undefined;
	if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return toData(body);
	const type = typeof body === "string" ? "text/plain" : body instanceof URLSearchParams && "application/x-www-form-urlencoded";
	if (!type) throw new TypeError("pcop's fetch takes a body of text, bytes or URLSearchParams");
	if (!headers.has("content-type")) headers.set("content-type", `${type};charset=UTF-8`);
	return toData(String(body));
}

export function fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
	return new Promise((resolve, reject) => {
		const headers = new Headers(init.headers);
		const data = encodeBody(init.body, headers);
		const reader = new AbortController();
		const signal = init.signal ? AbortSignal.any([init.signal, reader.signal]) : reader.signal;
		const body = new Body(async () => reader.abort());
		const onProgress = (part: Head | string) => {
			if (typeof part === "string") body.push(Uint8Array.fromBase64(part));
			else if (init.redirect === "error" && [301, 302, 303, 307, 308].includes(part.status ?? 0)) reader.abort(new TypeError("fetch failed: unexpected redirect"));
			else resolve(new Response(body, part));
		};
		const request = { url: String(url), method: (init.method ?? "GET").toUpperCase(), headers: [...headers], body: data, redirect: init.redirect };
		const finish = (cause?: Error) => {
			const error = signal.aborted ? signal.reason : cause && Object.assign(new TypeError(`fetch failed: ${cause.message}`, { cause }), { stack: cause.stack });
			body.close(error);
			reject(error); // too late to matter once there is a response
		};
		start("fetch", request, { signal, onProgress }).then(() => finish(), finish);
	});
}
