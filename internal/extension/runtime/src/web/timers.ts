import { detached, start, trouble } from "../bridge";

const MAX_DELAY = 2 ** 31 - 1;

/** Soonest first; timers that are due together keep their order. */
const queue: Timeout[] = [];
/** The one wait that Go has for us. */
let alarm: { due: number; controller: AbortController } | undefined;
let lastId = 0;

const origin = Date.now();
export const performance = { timeOrigin: origin, now: () => Date.now() - origin };

class Timeout {
	readonly id = ++lastId;
	/** The stack that it was set from. */
	readonly setBy = new Error().stack ?? "";
	due = 0;
	cleared = false;

	constructor(
		readonly callback: () => unknown,
		readonly delay: number,
		readonly repeats: boolean,
	) {}

	refresh(): this {
		remove(this);
		if (this.cleared) return this;
		this.due = Date.now() + this.delay;
		queue.splice(queue.findLastIndex((other) => other.due <= this.due) + 1, 0, this);
		arm();
		return this;
	}

	// No timer keeps pcop running, so there is nothing to unref.
	ref = () => this;
	unref = () => this;
	hasRef = () => false;

	[Symbol.toPrimitive](): number {
		return this.id;
	}
}

function remove(timer: Timeout): void {
	const at = queue.indexOf(timer);
	if (at >= 0) queue.splice(at, 1);
}

function arm(): void {
	const due = queue[0]?.due;
	if (due === undefined || (alarm && alarm.due <= due)) return;
	alarm?.controller.abort();
	const mine = (alarm = { due, controller: new AbortController() });
	const superseded = () => {};
	start("timer.sleep", due - Date.now(), mine.controller)
		.then(() => alarm === mine && fire(), superseded)
		.catch(trouble.uncaught); // no try block catches the cut of a callback that ran too long
}

/** Runs one timer. The next has its own turn, after this one's promises. */
function fire(): void {
	alarm = undefined;
	const timer = queue[0]?.due <= Date.now() ? queue.shift() : undefined;
	arm();
	if (!timer) return;
	running = timer;
	detached(timer.callback);
	running = undefined;
	if (timer.repeats) timer.refresh();
}

let running: Timeout | undefined;

function schedule(repeats: boolean, least: number) {
	return (callback: (...args: unknown[]) => unknown, delay?: number, ...args: unknown[]) => {
		if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
		const ms = Number(delay);
		return new Timeout(() => callback(...args), ms >= least && ms <= MAX_DELAY ? ms : least, repeats).refresh();
	};
}

export const setTimeout = schedule(false, 1);
export const setInterval = schedule(true, 1);
export const setImmediate = (callback: (...args: unknown[]) => unknown, ...args: unknown[]) => schedule(false, 0)(callback, 0, ...args);
export const queueMicrotask = (callback: () => unknown) => void Promise.resolve().then(() => detached(callback));

export function clearTimeout(handle: Timeout | number | undefined): void {
	if (handle === undefined) return;
	const timer = handle instanceof Timeout ? handle : [running, ...queue].find((other) => other?.id === handle);
	if (!timer) return;
	timer.cleared = true;
	remove(timer);
}

/** Clears the timers that the code in a file has set. */
export function clearTimersOf(path: string): void {
	for (const timer of [running, ...queue]) if (timer?.setBy.includes(`${path}:`)) clearTimeout(timer);
}

export { clearTimeout as clearImmediate, clearTimeout as clearInterval };
