// typebox, in two steps: the few builders that most schemas need load in a
// fraction of the time and memory, and the whole library when more is named.

type Members = Record<string | symbol, unknown>;

const common = require("../lib/typebox-common") as Members;
const whole = () => require("../lib/typebox").main as Members & { Type: Members };

export const Type: Members = Object.assign(
	Object.create(new Proxy({} as Members, { get: (base, name) => (name in base || typeof name === "symbol" ? base[name] : whole().Type[name]) })),
	common,
);

export const missing = (name: string) => common[name] ?? whole()[name];
export default Type;
