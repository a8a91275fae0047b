// What Go calls: loading, events, tools and commands.

import type { AgentToolResult } from "@earendil-works/pi-coding-agent";
import type { Boot } from "../boot";
import { call, describe, methods } from "../bridge";
import { isLack } from "../lacking";
import { createAPI, resetBus } from "./api";
import { commandContext, toolContext } from "./context";
import { emit } from "./events";
import { Extension, extensions, host, inventory, Stopped } from "./extension";

async function runFactory(extension: Extension): Promise<void> {
	const factory = await (require("../boot") as Boot).importExtension(extension.path);
	if (typeof factory !== "function") throw new Error("it must have a default export that is a function: export default function (pi) { ... }");
	await factory(createAPI(extension));
}

/** Replaces the loaded extensions with fresh instances. The first that fails ends it. */
methods.load = async ({ paths, ...settings }: typeof host & { paths: string[] }, signal) => {
	Object.assign(host, settings, { loading: true });
	extensions.length = 0;
	resetBus();
	try {
		for (const path of paths) {
			const extension = new Extension(path);
			extensions.push(extension);
			try {
				await extension.run("", () => runFactory(extension), signal);
			} catch (error) {
				if (error instanceof Stopped) throw error;
				throw new Error(call<string>("report", { path, ...describe(error), quiet: true }));
			}
		}
		return inventory();
	} finally {
		host.loading = false;
	}
};

methods.flags = (values) => void Object.assign(host.flags, values);

methods.emit = ({ type, event }, signal) => emit(type, event, signal);

function find<K extends "tools" | "commands">(kind: K, path: string, name: string) {
	const extension = extensions.find((candidate) => candidate.path === path);
	const found = extension?.[kind].get(name) as ReturnType<Extension[K]["get"]>;
	if (!extension || !found) throw new Error(`${name} is no longer registered`);
	return { extension, found };
}

methods.tool = async ({ path, name, id, args }, signal) => {
	const { extension, found } = find("tools", path, name);
	let running = true;
	const onUpdate = (partial: AgentToolResult) => running && call("tool.update", { id, partial });
	try {
		const result = await extension.run(found.origin, () => found.value.execute(id, args, signal(), onUpdate, toolContext(id, signal)), signal);
		if (!Array.isArray(result?.content)) throw new TypeError('execute must return { content: [{ type: "text", text }] }');
		return result;
	} catch (error) {
		// A plain Error is how a tool reports failure. These kinds are faults in its code.
		const faulty = error instanceof TypeError || error instanceof ReferenceError || isLack(error);
		throw new Error(faulty ? extension.report(`tool ${name}`, error, found.origin) : error instanceof Error ? error.message : String(error));
	} finally {
		running = false;
	}
};

methods.repair = ({ path, name, args }) => {
	const { extension, found } = find("tools", path, name);
	return extension.run(found.origin, () => found.value.prepareArguments?.(args) ?? args);
};

methods.command = async ({ path, name, args }, signal) => {
	const { extension, found } = find("commands", path, name);
	const { stopped } = extension;
	try {
		await extension.run(found.origin, () => found.value.handler(args, commandContext(signal)), signal);
	} catch (error) {
		if (error instanceof Stopped && stopped) call("report", { path, during: "command", message: "it was stopped earlier" });
		extension.report("command", error, found.origin);
	}
};
