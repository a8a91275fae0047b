export function setTimeout<T>(ms: number, value?: T, { signal }: { signal?: AbortSignal } = {}): Promise<T | undefined> {
	return new Promise((resolve, reject) => {
		signal?.throwIfAborted();
		const timer = globalThis.setTimeout(() => resolve(value), ms);
		signal?.addEventListener("abort", () => {
			clearTimeout(timer);
			reject(signal.reason);
		});
	});
}

export const setImmediate = <T>(value?: T) => setTimeout(0, value);
