import { call } from "../bridge";
import { toData } from "../data";
import { lack, lacking } from "../lacking";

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

const inherited: Record<string, string | undefined> = Object.fromEntries(info.env.map((pair) => pair.split(/=(.*)/s, 2)));

/** What extensions have set in process.env, for their commands to inherit. */
export const assigned = () => Object.entries(process.env).flatMap(([name, value]) => (value === inherited[name] ? [] : `${name}=${value}`));

const process = {
	/** The second is where Node has its script: programs that start pcop again take "" for none. */
	argv: [info.execPath, "", ...info.args],
	env: { ...inherited },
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
	hrtime: lacking("process.hrtime", "use performance.now()"),
	memoryUsage: lacking("process.memoryUsage", "pcop limits the memory itself"),
	get stdin(): never {
		return lack("process.stdin", "ask with ctx.ui");
	},
	exit: lacking("process.exit", "call ctx.shutdown()"),
	chdir: lacking("process.chdir", "pass cwd to the call that needs it"),
	kill: lacking("process.kill", "call kill() on the child that spawn returned"),
	on: lacking("process.on", 'clean up in pi.on("session_shutdown")'),
	once: lacking("process.once", 'clean up in pi.on("session_shutdown")'),
};

export const { argv, env, execPath, pid, platform, arch, stdout, stderr, cwd, nextTick } = process;
export { process as default, info, process };
