// Pi's terminal components, drawn as plain lines in pcop's widgets and notices.

import type { CustomMessageInput } from "@earendil-works/pi-coding-agent";
import { call, detached, methods } from "../bridge";
import type { Component } from "../modules/pi-tui";
import { show, theme } from "./ui";

type Renderer = (item: unknown, options: object, colours: typeof theme) => Component | undefined;

export const entryRenderers = new Map<string, Renderer>();
export const messageRenderers = new Map<string, Renderer>();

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

const tui = {
	requestRender,
	get terminal() {
		return { columns: width(), rows: 24 };
	},
};

const footerData = {
	getGitBranch: () => call<string>("ui.branch") || null,
	getExtensionStatuses: () => new Map(),
	onBranchChange: () => () => {},
};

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
		if (component.handleInput) throw new Error("pcop does not provide ctx.ui.custom for a component that reads keys");
		mount("custom", () => component);
		return await promise;
	} finally {
		if (mounted.has("custom")) mount("custom", undefined);
		else component.dispose?.();
	}
}

function notice(render: Renderer | undefined, item: unknown): boolean {
	const lines = render?.(item, { expanded: false, outputPad: 0, ...hints }, theme)?.render(width());
	if (lines) show({ kind: "notify", text: lines.join("\n").trim() });
	return lines !== undefined;
}

export const showEntry = (entry: { type: "custom"; customType: string; data: unknown }) => notice(entryRenderers.get(entry.customType), entry);
export const showMessage = (message: CustomMessageInput) => notice(messageRenderers.get(message.customType), message);
