// The globals of Node and the web. Each loads its module when it is first read.

const modules: Record<string, string[]> = {
	"./node/buffer": ["Buffer"],
	"./lib/url": ["URL", "URLSearchParams"],
	"./node/process": ["process"],
	"./web/abort": ["AbortController", "AbortSignal", "DOMException"],
	"./web/clone": ["structuredClone"],
	"./web/console": ["console"],
	"./web/crypto": ["crypto"],
	"./web/encoding": ["TextEncoder", "TextDecoder", "atob", "btoa"],
	"./web/fetch": ["fetch", "Headers", "Response"],
	"./web/timers": ["setTimeout", "setInterval", "setImmediate", "clearTimeout", "clearInterval", "clearImmediate", "queueMicrotask", "performance"],
};

for (const [module, names] of Object.entries(modules)) {
	for (const name of names) {
		const set = (value: unknown) => Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
		const get = () => {
			set(undefined); // a library that looks for the global while it loads must find none
			const value = require(module)[name];
			set(value);
			return value;
		};
		Object.defineProperty(globalThis, name, { get, set, configurable: true });
	}
}

Object.assign(globalThis, { global: globalThis, self: globalThis });

export {};
