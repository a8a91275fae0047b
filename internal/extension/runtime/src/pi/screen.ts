// Pi's terminal components, drawn as plain lines in pcop's widgets and notices.

import { call, detached, methods } from "../bridge";
import { lack, partial } from "../lacking";
import type { Component } from "../modules/pi-tui";
import { extensions } from "./extension";
import { show, theme } from "./ui";

const mounted = new Map<string, { component: Component; placement?: string }>();
let scheduled = false;

const width = () => call<number>("ui.width");
const hints = { keyText: () => "", keyHint: (_key: string, description: string) => description };

function draw(): void {
	scheduled = false;
	for (const [key, { component, placement }] of mounted) detached(() => show({ kind: "setWidget", key, lines: component.render(width()), placement }));
}

function requestRender(): void {
	if (!scheduled) queueMicrotask(draw);
	scheduled = true;
}

/** Go calls this when something has happened that a footer may show. */
methods.redraw = requestRender;

const tui = partial("tui", {
	requestRender,
	get terminal() {
		return { columns: width(), rows: 24 };
	},
});

const footerData = partial("footerData", {
	getGitBranch: () => call<string>("ui.branch") || null,
	getExtensionStatuses: () => new Map(),
	onBranchChange: () => () => {},
});

/** Shows lines, or the component that a factory makes, under a key. undefined clears it. */
export function mount(key: string, content: unknown, placement?: string): void {
	mounted.get(key)?.component.dispose?.();
	mounted.delete(key);
	if (typeof content !== "function") return show({ kind: "setWidget", key, lines: content, placement });
	mounted.set(key, { component: content(tui, theme, footerData), placement });
	call("ui.follow");
	requestRender();
}

/** Shows a component until it calls done. pcop cannot hand it keys, so it must be one that ends by itself. */
export async function custom(factory: (...args: unknown[]) => Component | Promise<Component>): Promise<unknown> {
	const { promise, resolve } = Promise.withResolvers();
	const component = await factory(tui, theme, hints, resolve);
	try {
		if (component.handleInput) lack("ctx.ui.custom for a component that reads keys");
		mount("custom", () => component);
		return await promise;
	} finally {
		if (mounted.has("custom")) mount("custom", undefined);
		else component.dispose?.();
	}
}

/** Go calls this with each custom entry or message that has joined the conversation. The first renderer of its type draws it. */
methods.draw = ({ kind, item }: { kind: "entries" | "messages"; item: { customType: string; content?: unknown } }) => {
	const extension = extensions.find(({ renderers }) => renderers[kind].has(item.customType));
	const renderer = extension?.renderers[kind].get(item.customType);
	if (!extension || !renderer) return;
	const drawn = extension.run(renderer.origin, () => {
		const lines = renderer.value(item, { expanded: false, outputPad: 0, ...hints }, theme)?.render(width());
		const text = lines?.join("\n").trim() ?? item.content;
		if (typeof text === "string") show({ kind: "notify", text });
	});
	return drawn.catch((error) => void extension.report("renderer", error, renderer.origin));
};
