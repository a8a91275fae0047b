import { call } from "../bridge";
import { toData } from "../data";

interface Info {
	cwd: string;
	env: string[];
	execPath: string;
	args: string[];
	pid: number;
	platform: string;
	arch: string;
	hostname: string;
	tmpdir: string;
	cpus: number;
}

const info = call<Info>("process.info");
const started = Date.now();

const output = {
	isTTY: false,
	columns: 80,
	write(data: string | Uint8Array): boolean {
		call("process.write", toData(data));
		return true;
	},
};

function refuse(name: string, instead: string) {
	return () => {
		throw new Error(`pcop does not provide process.${name}; ${instead}`);
	};
}

const process = {
	/** The second is where Node has its script: programs that start pcop again take "" for none. */
	argv: [info.execPath, "", ...info.args],
	env: Object.fromEntries(info.env.map((pair) => pair.split(/=(.*)/s, 2))) as Record<string, string | undefined>,
	execPath: info.execPath,
	pid: info.pid,
	platform: info.platform,
	arch: info.arch,
	version: "",
	versions: {},
	stdout: output,
	stderr: output,
	cwd: () => info.cwd,
	uptime: () => (Date.now() - started) / 1000,
	nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
	emitWarning: (warning: unknown) => console.warn(warning),
	hrtime: refuse("hrtime", "use performance.now()"),
	memoryUsage: refuse("memoryUsage", "pcop limits the memory itself"),
	get stdin(): never {
		return refuse("stdin", "ask with ctx.ui")();
	},
	exit: refuse("exit", "call ctx.shutdown()"),
	chdir: refuse("chdir", "pass cwd to the call that needs it"),
	kill: refuse("kill", "call kill() on the child that spawn returned"),
	on: refuse("on", 'clean up in pi.on("session_shutdown")'),
	once: refuse("once", 'clean up in pi.on("session_shutdown")'),
};

export const { argv, env, execPath, pid, platform, arch, stdout, stderr, cwd, nextTick } = process;
export { process as default, info, process };
