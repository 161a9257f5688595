import { readFileSync } from "node:fs";

export const compatFile = (name) => readFileSync(new URL(`../fixtures/compat/${name}`, import.meta.url), "utf8");
