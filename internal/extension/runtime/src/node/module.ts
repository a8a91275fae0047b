import type { Boot } from "../boot";

/** Its require has the modules that pcop provides. Files must be imported, so that they are bundled. */
export const createRequire = () => (require("../boot") as Boot).requirePublic;
