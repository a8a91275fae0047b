import { env, info } from "./process";

export const EOL = "\n";
export const homedir = () => env.HOME ?? info.tmpdir;
export const tmpdir = () => info.tmpdir.replace(/(.)\/$/, "$1");
export const hostname = () => info.hostname;
export const platform = () => info.platform;
export const arch = () => info.arch;
export const type = () => (info.platform === "darwin" ? "Darwin" : "Linux");
export const availableParallelism = () => info.cpus;
export const userInfo = () => ({ username: env.USER ?? "", homedir: homedir(), shell: env.SHELL ?? null });
