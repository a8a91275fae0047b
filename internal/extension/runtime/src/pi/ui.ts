// ctx.ui. Where nobody is there, dialogs are dismissed and nothing is shown.

import type { DialogOptions, ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import { call, start } from "../bridge";
import { emit } from "./events";
import { host, ignore } from "./extension";

const plain = (text: string) => text;
const uncoloured = (_color: string, text: string) => text;

/** pcop shows extensions' text as text, so the theme adds nothing to it. */
export const theme = {
	name: "plain",
	fg: uncoloured,
	bg: uncoloured,
	bold: plain,
	italic: plain,
	underline: plain,
	inverse: plain,
	strikethrough: plain,
} satisfies Theme & Record<string, unknown>;

async function ask(dialog: { kind: string; title: string; text?: string; options?: string[] }, { signal, timeout }: DialogOptions = {}) {
	if (!host.hasUI || signal?.aborted) return undefined;
	const announce = (type: string) => emit(type, { reason: "ui_prompt", kind: dialog.kind, title: dialog.title }, () => new AbortController().signal);
	void announce("ui_prompt_start");
	try {
		return await start<string | undefined>("ui.ask", { ...dialog, timeout }, { signal });
	} finally {
		void announce("ui_prompt_end");
	}
}

export const show = (display: object) => call("ui.show", display);
const setEditorText = (text: string) => show({ kind: "set_editor_text", text });

const screen = () => require("./screen") as typeof import("./screen");

/** Like Pi, every mode but the terminal passes over these calls. */
function onTerminal<A extends unknown[], R>(act: (...args: A) => R) {
	return (...args: A) => (host.mode === "tui" ? act(...args) : undefined);
}

const ignored = (name: string) => () => ignore(`ctx.ui.${name}`);

export const ui = {
	select: (title, options, opts) => ask({ kind: "select", title, options }, opts),
	confirm: async (title, text, opts) => (await ask({ kind: "confirm", title, text }, opts)) !== undefined,
	input: (title, text, opts) => ask({ kind: "input", title, text }, opts),
	editor: (title, text) => ask({ kind: "editor", title, text }),

	notify: (text, level) => show({ kind: "notify", text: String(text), level }),
	setStatus: (key, text) => show({ kind: "setStatus", key, text }),
	setTitle: (text) => show({ kind: "setTitle", text }),
	setWidget(key, content: unknown, { placement } = {}) {
		if (host.mode === "tui") screen().mount(key, content, placement);
		else if (typeof content !== "function") show({ kind: "setWidget", key, lines: content, placement });
	},
	setEditorText,
	pasteToEditor: setEditorText,
	theme,

	setHeader: onTerminal((factory: unknown) => screen().mount("header", factory, "aboveEditor")),
	setFooter: onTerminal((factory: unknown) => screen().mount("footer", factory, "belowEditor")),
	setWorkingMessage: onTerminal((text?: string) => show({ kind: "setWorkingMessage", text })),
	setWorkingIndicator: onTerminal((options?: { frames?: string[] }) => show({ kind: "setWorkingIndicator", lines: options?.frames })),
	setHiddenThinkingLabel: onTerminal((text?: string) => show({ kind: "setHiddenThinkingLabel", text })),
	custom: async (factory: never) => (host.mode === "tui" ? screen().custom(factory) : undefined),

	setWorkingVisible: ignored("setWorkingVisible"),
	setEditorComponent: ignored("setEditorComponent"),
	addAutocompleteProvider: ignored("addAutocompleteProvider"),
	setToolsExpanded: ignored("setToolsExpanded"),
	onTerminalInput: () => (ignore("ctx.ui.onTerminalInput"), () => {}),
	getEditorText: () => (ignore("ctx.ui.getEditorText"), ""),
	setTheme: () => (ignore("ctx.ui.setTheme"), { success: false, error: "pcop has no themes" }),
	getEditorComponent: () => undefined,
	getToolsExpanded: () => false,
	getAllThemes: () => [],
	getTheme: () => undefined,
} satisfies ExtensionUIContext & Record<string, unknown>;
