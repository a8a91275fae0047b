// A tool for the model and a command for you, which share one function.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

async function count(cwd: string, path: string): Promise<string> {
	const words = (await readFile(resolve(cwd, path), "utf8")).match(/\S+/g) ?? [];
	return `${path} has ${words.length} words`;
}

export default function (pi: ExtensionAPI) {
	pi.registerTool({
		name: "word_count",
		label: "Word count",
		description: "Count the words in a file",
		parameters: Type.Object({ path: Type.String({ description: "The file" }) }),
		async execute(_id, { path }, _signal, _onUpdate, ctx) {
			return { content: [{ type: "text", text: await count(ctx.cwd, path) }], details: {} };
		},
	});

	pi.registerCommand("words", {
		description: "Count the words in a file",
		handler: async (path, ctx) => ctx.ui.notify(await count(ctx.cwd, path.trim())),
	});
}
