// The components of pi-coding-agent that only show text.

import { Text } from "./pi-tui";

export class DynamicBorder {
	invalidate(): void {}
	render(width: number): string[] {
		return ["─".repeat(width)];
	}
}

/** Says what is being waited for. It gets no keys, so its signal never aborts. */
export class BorderedLoader extends Text {
	readonly signal = new AbortController().signal;

	constructor(_tui: unknown, _theme: unknown, message: string) {
		super(message, 0, 0);
	}
}

export const getMarkdownTheme = () => ({});
