import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// The packages are in .tools, where an import from here would not look.
const require = createRequire(new URL("../../.tools/typescript/", import.meta.url));
const { configs } = require("typescript-eslint");
const unchecked = readFileSync(new URL("unchecked.txt", import.meta.url), "utf8").match(/.+/g);

export default [
  { ignores: unchecked.map((script) => `src/rankboard/server/static/${script}`) },
  require("@eslint/js").configs.recommended,
  ...configs.strict,
  ...configs.stylistic,
  // tsc finds unknown names, and knows those of browsers and of Node.
  { rules: { "no-undef": "off" } },
];
