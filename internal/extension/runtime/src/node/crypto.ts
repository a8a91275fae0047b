import { call } from "../bridge";
import { type Data, toBuffer, toData } from "../data";
import { crypto, hashName } from "../web/crypto";

export const { randomUUID, getRandomValues, subtle } = crypto;
export const webcrypto = crypto;
export const randomBytes = (size: number) => toBuffer(call("crypto.random", size));

export function createHash(algorithm: string) {
	const parts: Data[] = [];
	const hash = {
		update(data: string | ArrayBufferView, encoding?: BufferEncoding) {
			parts.push(toData(data, encoding));
			return hash;
		},
		digest(encoding?: BufferEncoding): string | Buffer {
			const base64 = call<string>("crypto.digest", { algorithm: hashName(algorithm), parts });
			if (encoding === "hex") return Uint8Array.fromBase64(base64).toHex();
			return encoding ? toBuffer(base64).toString(encoding) : toBuffer(base64);
		},
	};
	return hash;
}
