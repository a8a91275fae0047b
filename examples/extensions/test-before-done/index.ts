// Loop control: with --test-with COMMAND, the agent is sent back to work while the command fails.

import { type ExtensionAPI, truncateTail } from "@earendil-works/pi-coding-agent";

const MAX_TRIES = 3;

export default function (pi: ExtensionAPI) {
	let tries = 0;
	pi.registerFlag("test-with", { type: "string", description: "A command that must pass before the agent may stop" });

	pi.on("before_agent_start", () => {
		tries = 0;
	});

	pi.on("agent_before_settle", async (event) => {
		const command = pi.getFlag("test-with");
		if (typeof command !== "string" || event.outcome !== "completed" || tries++ >= MAX_TRIES) return;
		const { code, stdout, stderr } = await pi.exec("sh", ["-c", command]);
		if (code === 0) return;
		const content = `\`${command}\` still fails:\n${truncateTail(stdout + stderr, { maxLines: 40 }).content}`;
		return { entries: [{ type: "custom_message", customType: "test-before-done", content, display: true }], continue: true };
	});
}
