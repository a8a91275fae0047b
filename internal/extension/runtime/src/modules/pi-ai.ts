import { modelRegistry } from "../pi/context";

/** A plain schema, in the one form that every provider takes. */
export const StringEnum = (values: readonly string[], options: object = {}) => ({ type: "string", enum: values, ...options });

export function uuidv7(): string {
	const { crypto, formatUuid } = require("../web/crypto") as typeof import("../web/crypto");
	const bytes = crypto.getRandomValues(new Uint8Array(16));
	for (let i = 5, time = Date.now(); i >= 0; i--, time = Math.floor(time / 256)) bytes[i] = time % 256;
	return formatUuid(bytes, 7);
}

export const { complete, complete: completeSimple, find: getModel } = modelRegistry;

export const missing = (name: string) => (name === "Type" ? require("./typebox").Type : undefined);
