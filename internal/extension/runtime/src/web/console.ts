import { call } from "../bridge";
import { partial } from "../lacking";
import { format } from "../node/util";

const write = (...args: unknown[]) => call("process.write", { text: `${format(...args)}\n` });

export const console = partial("console", { log: write, info: write, debug: write, warn: write, error: write, dir: write, trace: write });
