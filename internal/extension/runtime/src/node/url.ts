export function fileURLToPath(url: string | URL): string {
	const path = /^file:\/\/(?:localhost)?(\/[^?#]*)/.exec(String(url))?.[1];
	if (path === undefined) throw new TypeError(`${url} is not a file URL`);
	return decodeURIComponent(path);
}

export function pathToFileURL(path: string): URL {
	const { resolve } = require("node:path") as typeof import("node:path");
	return new URL(`file://${resolve(path).split("/").map(encodeURIComponent).join("/")}`);
}

/** The URL classes are large, so they load only when they are named. */
export const missing = (name: string) => (name === "URL" || name === "URLSearchParams" ? globalThis[name] : undefined);
