// The buffer library, with its conversions of long texts handed to the engine and
// to Go: it makes them a byte at a time, which takes seconds for a few megabytes.

import { decodeUtf8, encodeUtf8, isUtf8 } from "../data";

const LONG = 256;

const library = require("../lib/buffer") as typeof import("node:buffer");
const Bytes = library.Buffer;
const { from, byteLength } = Bytes as unknown as Record<string, (...args: unknown[]) => any>;
const { toString } = Bytes.prototype;

const isLongUtf8 = (value: unknown, encoding: unknown = "utf8"): value is string => typeof value === "string" && value.length > LONG && isUtf8(encoding);

Object.assign(Bytes, {
	from: (value: unknown, ...rest: unknown[]) => (isLongUtf8(value, rest[0]) ? from(encodeUtf8(value).buffer) : from(value, ...rest)),
	byteLength: (value: unknown, encoding?: string) => (isLongUtf8(value, encoding) ? encodeUtf8(value).length : byteLength(value, encoding)),
});

Bytes.prototype.toString = function (this: Buffer, encoding = "utf8", start = 0, end = this.length) {
	const part = new Uint8Array(this.buffer, this.byteOffset, this.length).subarray(Math.max(start, 0), Math.max(end, 0));
	if (encoding === "base64") return part.toBase64();
	if (encoding === "base64url") return part.toBase64().replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
	if (encoding === "hex") return part.toHex();
	return part.length > LONG && isUtf8(encoding) ? decodeUtf8(part) : toString.call(this, encoding, start, end);
};

module.exports = library;
