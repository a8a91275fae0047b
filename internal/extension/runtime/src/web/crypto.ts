import { call } from "../bridge";
import { toBytes, toData } from "../data";
import { partial } from "../lacking";

export const crypto = {
	getRandomValues<T extends ArrayBufferView>(target: T): T {
		toBytes(target).set(Uint8Array.fromBase64(call("crypto.random", target.byteLength)));
		return target;
	},

	randomUUID: () => formatUuid(crypto.getRandomValues(new Uint8Array(16)), 4),

	subtle: partial("crypto.subtle", {
		async digest(algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView): Promise<ArrayBuffer> {
			const name = typeof algorithm === "string" ? algorithm : algorithm.name;
			return Uint8Array.fromBase64(call("crypto.digest", { algorithm: hashName(name), parts: [toData(data)] })).buffer;
		},
	}),
};

export const hashName = (name: string) => name.toLowerCase().replace("-", "");

export function formatUuid(bytes: Uint8Array, version: number): string {
	bytes[6] = (bytes[6] & 0x0f) | (version << 4);
	bytes[8] = (bytes[8] & 0x3f) | 0x80;
	return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
