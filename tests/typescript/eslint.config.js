import { createRequire } from "node:module";

// The packages are in .tools, where an import from here would not look.
const require = createRequire(new URL("../../.tools/typescript/", import.meta.url));
const { configs } = require("typescript-eslint");

export default [...configs.strict, ...configs.stylistic];
