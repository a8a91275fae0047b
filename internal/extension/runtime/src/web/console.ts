import { call } from "../bridge";
import { format } from "../node/util";

const write = (...args: unknown[]) => call("process.write", { text: `${format(...args)}\n` });

export const console = { log: write, info: write, debug: write, warn: write, error: write, dir: write, trace: write };
