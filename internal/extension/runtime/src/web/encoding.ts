import { concat, decodeUtf8, encodeUtf8, isUtf8, toBytes } from "../data";
import { lack } from "../lacking";

export class TextEncoder {
	readonly encoding = "utf-8";

	encode(text = ""): Uint8Array {
		return encodeUtf8(String(text));
	}
}

export class TextDecoder {
	readonly encoding = "utf-8";
	#held: Uint8Array = new Uint8Array();
	#started = false;

	constructor(label = "utf-8") {
		if (!isUtf8(label)) lack(`the encoding "${label}"`);
	}

	decode(input: ArrayBuffer | ArrayBufferView = new Uint8Array(), { stream = false } = {}): string {
		const bytes = concat([this.#held, toBytes(input)]);
		const end = stream ? wholeCharacters(bytes) : bytes.length;
		const text = decodeUtf8(bytes.subarray(0, end));
		const start = !this.#started && text[0] === "\ufeff" ? 1 : 0;
		this.#held = bytes.slice(end);
		this.#started = stream && (this.#started || end > 0);
		return text.slice(start);
	}
}

/** Returns the length of bytes without a last character that is still incomplete. */
function wholeCharacters(bytes: Uint8Array): number {
	for (let back = 1; back <= Math.min(3, bytes.length); back++) {
		const leadingOnes = Math.clz32(~bytes[bytes.length - back] << 24);
		if (leadingOnes !== 1) return leadingOnes > back ? bytes.length - back : bytes.length;
	}
	return bytes.length;
}

export const atob = (base64: string) => Array.from(Uint8Array.fromBase64(base64), (byte) => String.fromCharCode(byte)).join("");

export function btoa(text: string): string {
	if (/[^\0-\xff]/.test(text)) throw new DOMException("btoa takes only Latin-1 characters", "InvalidCharacterError");
	return Uint8Array.from(text, (character) => character.charCodeAt(0)).toBase64();
}
