// The library would defer to a native structuredClone, which globals.ts hides while it loads.
export const { structuredClone } = require("../lib/clone") as Pick<typeof globalThis, "structuredClone">;
