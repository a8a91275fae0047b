// The components of pi-tui that only show text. Those that take keys fail by name when used.

import { call } from "../bridge";

export interface Component {
	render(width: number): string[];
	handleInput?(data: string): void;
	invalidate?(): void;
	dispose?(): void;
}

export const visibleWidth = (text: string) => call<number>("text.width", text);
export const wrapTextWithAnsi = (text: string, width: number) => call<string>("text.wrap", { text, width: Math.floor(width) }).split("\n");
export const truncateToWidth = (text: string, width: number, tail = "...") => call<string>("text.truncate", { text, width: Math.floor(width), tail });

function pad(lines: string[], x: number, y: number): string[] {
	const blank = Array<string>(y).fill("");
	return [...blank, ...lines.map((line) => " ".repeat(x) + line), ...blank];
}

export class Text implements Component {
	constructor(
		private text = "",
		private paddingX = 1,
		private paddingY = 1,
	) {}

	setText(text: string): void {
		this.text = text;
	}
	invalidate(): void {}
	render(width: number): string[] {
		return this.text ? pad(wrapTextWithAnsi(this.text, width - 2 * this.paddingX), this.paddingX, this.paddingY) : [];
	}
}

export { Text as Markdown, Text as TruncatedText };

export class Spacer implements Component {
	constructor(private lines = 1) {}

	invalidate(): void {}
	render(): string[] {
		return Array<string>(this.lines).fill("");
	}
}

export class Container implements Component {
	children: Component[] = [];

	addChild(child: Component): void {
		this.children.push(child);
	}
	removeChild(child: Component): void {
		this.children = this.children.filter((other) => other !== child);
	}
	clear(): void {
		this.children = [];
	}
	invalidate(): void {
		for (const child of this.children) child.invalidate?.();
	}
	render(width: number): string[] {
		return this.children.flatMap((child) => child.render(width));
	}
}

export class Box extends Container {
	constructor(
		private paddingX = 1,
		private paddingY = 1,
	) {
		super();
	}

	override render(width: number): string[] {
		return pad(super.render(width - 2 * this.paddingX), this.paddingX, this.paddingY);
	}
}

/** Key.escape is "escape", and Key.ctrlAlt("p") is "ctrl+alt+p". */
export const Key = new Proxy({} as Record<string, unknown>, {
	get(_keys, name) {
		if (typeof name !== "string" || !/^(ctrl|shift|alt|super)/.test(name)) return name;
		return (key: string) => `${name.replace(/[A-Z]/g, "+$&").toLowerCase()}+${key}`;
	},
});
