// Uses the Node modules, web globals and Pi helpers that pcop supplies, and writes what they did to
// probe.out. Under Pi, and so on real Node, it must write the same.

import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import fsp from "fs/promises";
import * as os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { format, promisify } from "node:util";
import { StringEnum, uuidv7 } from "@mariozechner/pi-ai";
import * as helpers from "@earendil-works/pi-coding-agent";
import { truncateToWidth, visibleWidth, Key } from "@earendil-works/pi-tui";
import { Type } from "typebox";
import { Value } from "typebox/value";

const failure = (error) => ({ code: error.code, status: error.status });
const refusal = (act) => (async () => act())().then(() => "allowed", failure);
const uuid = (version) => new RegExp(`^[0-9a-f]{8}-[0-9a-f]{4}-${version}[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`);
const server = process.env.PROBE_URL;

const probes = (pi) => ({
	text() {
		fs.mkdirSync("a/b", { recursive: true });
		fs.writeFileSync("a/b/t.txt", "\ufeffnaïve 😀\r\n");
		fs.appendFileSync("a/b/t.txt", "\0two");
		return [fs.readFileSync("a/b/t.txt", "utf8"), fs.readFileSync("a/b/t.txt").length, fs.statSync("a/b/t.txt").size];
	},
	bytes() {
		fs.writeFileSync("a/bin", Buffer.from([0, 255, 128, 10]).subarray(1));
		fs.writeFileSync("a/empty", Buffer.alloc(0));
		return [fs.readFileSync("a/bin", "hex"), fs.readFileSync("a/empty").length, fs.readFileSync("a/empty", "utf8")];
	},
	async folders() {
		fs.symlinkSync("b/t.txt", "a/link");
		await fsp.copyFile("a/bin", "a/copy");
		await fsp.rename("a/copy", "a/moved");
		const kinds = fs.readdirSync("a", { withFileTypes: true }).map((e) => [e.name, e.isFile(), e.isDirectory(), e.isSymbolicLink()]);
		return [kinds, fs.readdirSync("a", { recursive: true }).sort(), fs.readlinkSync("a/link"), path.relative(".", fs.realpathSync("a/link"))];
	},
	async mistakes() {
		const message = await fsp.readFile("none").catch((error) => error.message);
		const acts = [() => fs.mkdirSync("a"), () => fs.readFileSync("a"), () => fs.rmdirSync("a"), () => fs.writeFileSync("a/bin", "", { flag: "wx" }), () => fs.rmSync("")];
		return [message, await Promise.all(acts.map(refusal)), fs.existsSync("none"), fs.existsSync(""), fs.statSync("none", { throwIfNoEntry: false }), fs.rmSync("none", { force: true })];
	},
	async temporary() {
		const dir = await fs.promises.mkdtemp(path.join(os.tmpdir(), "probe-"));
		await promisify(fs.writeFile)(`${dir}/x`, "x", { mode: 0o600 });
		const mode = fs.statSync(`${dir}/x`).mode & 0o777;
		await fsp.rm(dir, { recursive: true });
		return [mode, fs.existsSync(dir), os.homedir() === process.env.HOME];
	},
	async lines() {
		const out = fs.createWriteStream("long.txt");
		out.write("é".repeat(40_000));
		await new Promise((done) => out.end("\r\nsecond\n\nlast", done));
		const lengths = [];
		for await (const line of createInterface({ input: fs.createReadStream("long.txt") })) lengths.push(line.length);
		return lengths;
	},
	async watch() {
		const watcher = fs.watch("a/bin");
		fs.appendFileSync("a/bin", "more");
		const change = await once(watcher, "change");
		watcher.close();
		return change;
	},
	async run() {
		return [
			await pi.exec("sh", ["-c", "echo out; echo err >&2; exit 3"]),
			await pi.exec("sleep", ["30"], { timeout: 20 }),
			await pi.exec("no-such-program", []),
			(await pi.exec("ls", [], { cwd: "a/b" })).stdout,
		];
	},
	async runBlocking() {
		const { status, stdout } = spawnSync("tr", ["a-z", "A-Z"], { input: "shout", encoding: "utf8" });
		const bytes = execFileSync("printf", ["\\377\\000"]);
		return [status, stdout, [...bytes], execSync("echo $X", { env: { X: "own" } }).toString(), await refusal(() => execSync("exit 4")), spawnSync("no-such-program").error.code];
	},
	async environment() {
		process.env.PROBE_WORD = "set";
		return [(await pi.exec("printenv", ["PROBE_WORD"])).stdout, execSync("echo $PROBE_WORD").toString(), execSync("echo $PROBE_WORD", { env: {} }).toString()];
	},
	async runInBackground() {
		const failed = await promisify(exec)("echo half; exit 2").catch((error) => [error.code, error.stdout]);
		return [await promisify(execFile)("echo", ["$HOME"]), failed];
	},
	async dialogue() {
		const child = spawn("cat");
		child.stdout.setEncoding("utf8");
		child.stdin.write("ping");
		const [answer] = await once(child.stdout, "data");
		child.stdin.end();
		const ending = await once(child, "close");
		const sleeper = spawn("sleep", ["30"], { stdio: "ignore" });
		setTimeout(() => sleeper.kill(), 20);
		return [answer, ending, await once(sleeper, "close"), (await once(spawn("no-such-program"), "error"))[0].code];
	},
	async timers() {
		const order = [];
		const cleared = setTimeout(() => order.push("cleared"), 1);
		clearTimeout(cleared);
		for (const name of ["first", "second"]) setTimeout((word) => (order.push(word), Promise.resolve().then(() => order.push(`after ${word}`))), 1, name);
		queueMicrotask(() => order.push("microtask"));
		await new Promise((done) => {
			const timer = setInterval(() => order.push("tick") === 7 && (clearInterval(timer), done()), 5);
		});
		await sleep(10);
		return order;
	},
	async abort() {
		const controller = new AbortController();
		const any = AbortSignal.any([controller.signal]);
		controller.abort();
		return [any.aborted, any.reason.name, await sleep(9000, 0, { signal: controller.signal }).catch((error) => error.name)];
	},
	async fetch() {
		const response = await fetch(`${server}/echo`, { method: "post", headers: { "X-Word": "hi" }, body: JSON.stringify({ é: 1 }) });
		const missing = await fetch(new URL("/none", server));
		const stalled = await fetch(`${server}/stall`, { signal: AbortSignal.timeout(20) }).catch((error) => error.name);
		const { value } = await (await fetch(`${server}/echo`, { method: "PUT", body: new Uint8Array([200]) })).body.getReader().read();
		return [response.ok, response.headers.get("x-word"), await response.json(), missing.status, missing.statusText, stalled, [...value]];
	},
	encodings() {
		const decoder = new TextDecoder();
		const pieces = [...new TextEncoder().encode("a😀é")].map((byte) => decoder.decode(new Uint8Array([byte]), { stream: true }));
		return [pieces, btoa("\xff\0"), atob("/wA="), Buffer.byteLength("😀"), Buffer.from("aGk=", "base64").toString()];
	},
	longTexts() {
		const text = "é😀\0".repeat(300);
		const bytes = Buffer.from(text);
		return [bytes.toString() === text, bytes.toString("utf8", 2, 700).length, Buffer.byteLength(text), bytes.subarray(1).toString("base64", 1, 6), Buffer.isBuffer(bytes)];
	},
	hashes: () => [createHash("sha256").update("a").update(Buffer.from("b")).digest("hex"), createHash("md5").digest("base64url"), randomBytes(9).length, uuid(4).test(randomUUID()), uuid(7).test(uuidv7())],
	locations: () => [fileURLToPath(import.meta.url) === __filename, fileURLToPath(pathToFileURL("/a b/c#d")), new URL("../x?q=1 2", "https://e.test/a/b/").href, new URLSearchParams({ a: "b&c" }).toString()],
	cloning() {
		const original = { when: new Date(0), map: new Map([[1, { a: 1 }]]) };
		const copy = structuredClone(original);
		return [copy.when.getTime(), copy.map.get(1), copy.map.get(1) === original.map.get(1)];
	},
	formatting: () => [format("%s is %d%% %j", "it", 5, { a: 1 }, "more"), format({ a: [1, "b"] }), new EventEmitter().emit("none")],
	schemas() {
		const schema = Type.Object({ a: Type.Optional(Type.Array(Type.String({ description: "d" }))), b: StringEnum(["x"]), c: Type.Record(Type.String(), Type.Integer()) });
		return [schema, Type.Partial(schema).required, Value.Check(schema, { b: "x", c: { n: 1 } }), Value.Check(schema, { b: "x", c: { n: 1.5 } })];
	},
	truncation: () =>
		[helpers.truncateHead, helpers.truncateTail].flatMap((cut) =>
			[["a\nb\nc\n", { maxLines: 2 }], ["éé\nbb\ncc", { maxBytes: 7 }], ["ééé", { maxBytes: 3 }], ["", {}], ["a\n", {}]].map(([text, limits]) => Object.entries(cut(text, limits)).sort().flat().join()),
		),
	helpers: () => [
		helpers.parseFrontmatter("---\r\nname: x\r\ntools: [a, b]\r\n---\r\n\r\nBody\r\n"),
		helpers.parseFrontmatter("None"),
		[1, 2048, 3 << 20].map(helpers.formatSize),
		helpers.truncateLine("abcdef", 3),
		helpers.getAgentDir() === path.join(os.homedir(), helpers.CONFIG_DIR_NAME, "agent"),
		helpers.serializeConversation(helpers.convertToLlm([{ role: "custom", content: "Hi" }, { role: "assistant", content: [{ type: "toolCall", id: "1", name: "ls", arguments: { path: "." } }] }])),
		visibleWidth("\x1b[1m日本\x1b[0m"),
		visibleWidth(truncateToWidth("abcdefgh", 5)),
		Key.ctrlAlt("p"),
	],
});

export default function (pi) {
	pi.registerCommand("probe", {
		async handler() {
			const lines = [];
			for (const [name, probe] of Object.entries(probes(pi))) lines.push(`${name} ${JSON.stringify(await (async () => probe())().catch((error) => `FAILED ${error}`))}\n`);
			fs.writeFileSync("probe.out", lines.join(""));
		},
	});
}
