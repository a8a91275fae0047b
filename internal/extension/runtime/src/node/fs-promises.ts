import { constants, operations, promised } from "./fs-operations";

module.exports = { constants };
for (const [name, operation] of Object.entries(operations)) module.exports[name] = promised(operation);
