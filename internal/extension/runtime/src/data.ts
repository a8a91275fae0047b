// Text and bytes on their way to and from Go, where bytes travel as base64.

import { call } from "./bridge";

declare global {
	interface Uint8ArrayConstructor {
		fromBase64(text: string): Uint8Array<ArrayBuffer>;
	}
	interface Uint8Array {
		toBase64(): string;
		toHex(): string;
	}
}

export type Data = { text: string } | { base64: string };

export function toBytes(source: ArrayBuffer | ArrayBufferView): Uint8Array {
	if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
	if (source instanceof ArrayBuffer) return new Uint8Array(source);
	throw new TypeError(`expected a string or bytes, not ${source === null ? "null" : typeof source}`);
}

export function toData(value: string | ArrayBuffer | ArrayBufferView, encoding?: BufferEncoding | null): Data {
	if (typeof value !== "string") return { base64: toBytes(value).toBase64() };
	return !encoding || isUtf8(encoding) ? { text: value } : toData(Buffer.from(value, encoding));
}

export const isUtf8 = (encoding: unknown) => typeof encoding === "string" && /^utf-?8$/i.test(encoding);
export const toBuffer = (base64 = "") => Buffer.from(Uint8Array.fromBase64(base64).buffer);
export const encodeUtf8 = (text: string) => Uint8Array.fromBase64(call("text.encode", text));
export const decodeUtf8 = (bytes: Uint8Array) => call<string>("text.decode", bytes.toBase64());

export function concat(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
	const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
	let at = 0;
	for (const piece of pieces) {
		whole.set(piece, at);
		at += piece.length;
	}
	return whole;
}
