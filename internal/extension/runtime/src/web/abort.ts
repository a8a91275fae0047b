import { detached } from "../bridge";

type Listener = (event: { type: "abort"; target: AbortSignal }) => unknown;

export class DOMException extends Error {
	constructor(message = "", name = "Error") {
		super(message);
		this.name = name;
	}
}

const fire = Symbol("fire");

export class AbortSignal {
	aborted = false;
	reason: unknown;
	onabort: Listener | null = null;
	#listeners = new Set<Listener>();

	addEventListener(type: string, listener: Listener): void {
		if (type === "abort") this.#listeners.add(listener);
	}

	removeEventListener(_type: string, listener: Listener): void {
		this.#listeners.delete(listener);
	}

	throwIfAborted(): void {
		if (this.aborted) throw this.reason;
	}

	[fire](reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
		if (this.aborted) return;
		this.aborted = true;
		this.reason = reason;
		for (const listener of [this.onabort, ...this.#listeners]) detached(() => listener?.({ type: "abort", target: this }));
		this.#listeners.clear();
	}

	static abort(reason?: unknown): AbortSignal {
		const signal = new AbortSignal();
		signal[fire](reason);
		return signal;
	}

	static timeout(ms: number): AbortSignal {
		const signal = new AbortSignal();
		setTimeout(() => signal[fire](new DOMException("The operation was aborted due to timeout", "TimeoutError")), ms);
		return signal;
	}

	static any(signals: Iterable<AbortSignal>): AbortSignal {
		const signal = new AbortSignal();
		for (const source of signals) {
			if (source.aborted) signal[fire](source.reason);
			source.addEventListener("abort", () => signal[fire](source.reason));
		}
		return signal;
	}
}

export class AbortController {
	readonly signal = new AbortSignal();

	abort(reason?: unknown): void {
		this.signal[fire](reason);
	}
}
