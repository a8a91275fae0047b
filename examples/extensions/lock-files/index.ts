// A guard: lock files are a package manager's to write. It asks if someone is there, and else refuses.

import { basename } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const lockFiles = new Set(["Cargo.lock", "go.sum", "package-lock.json", "pnpm-lock.yaml", "uv.lock", "yarn.lock"]);

export default function (pi: ExtensionAPI) {
	pi.on("tool_call", async (event, ctx) => {
		if (event.toolName !== "write" && event.toolName !== "edit") return;
		const path = String(event.input.path);
		if (!lockFiles.has(basename(path)) || (await ctx.ui.confirm("Change a lock file by hand?", path))) return;
		return { block: true, reason: `${path} is generated: run the package manager instead` };
	});
}
