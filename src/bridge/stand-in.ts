// A provider expects an argument's previous value in state, and the bridge has not kept it. So it shows the provider a
// stand-in. That must have the value's form: the tls provider, for one, replaces a request only if the old key is PEM.
import { randomBytes, randomInt } from "node:crypto";
import { Encoded, isUnknown, number, type Value } from "./values.js";

/** A form is kept in private state. It tells the keys of a map and the kind of each text, and nothing of the content. */
export type Form =
  | null
  | "number"
  | "bool"
  | "text"
  | "JSON object"
  | "JSON array"
  | { pem: string }
  | { base64: Form }
  | { type: string }
  | { items: Form[] }
  | { members: [string, Form][] };

export const isBase64 = (text: string) => text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text);

function formOfText(text: string): Form {
  const pem = /^\s*-----BEGIN ([A-Z0-9 ]{1,40})-----/.exec(text)?.[1];
  if (pem) return { pem };
  if (/^\s*\{\s*["}]/.test(text) && text.trimEnd().endsWith("}")) return "JSON object";
  if (/^\s*\[\s*["{\]]/.test(text) && text.trimEnd().endsWith("]")) return "JSON array";
  const base64 = isBase64(text) ? formOfText(Buffer.from(text, "base64").toString()) : "text";
  return base64 === "text" ? "text" : { base64 };
}

export function formOf(value: Value): Form {
  if (value === null || isUnknown(value)) return null;
  if (typeof value === "boolean") return "bool";
  if (typeof value === "string") return formOfText(value);
  if (Array.isArray(value)) return { items: value.map(formOf) };
  if (value instanceof Map) return { members: [...value].map(([key, item]) => [key, formOf(item)]) };
  return value.kind === "number" ? "number" : { type: Buffer.from(value.bytes).toString("base64") };
}

// These are random, so that a provider which rolls back to the previous value sets no password that anyone knows.
// The text is valid as hex and as base64 too.
const text = randomBytes(16).toString("hex");
const integer = number(randomInt(2 ** 20, 2 ** 30));

export function standIn(form: Form): Value {
  if (form === null) return null;
  if (form === "number") return integer;
  if (form === "bool") return false;
  if (form === "text") return text;
  if (form === "JSON object") return JSON.stringify({ [text]: text });
  if (form === "JSON array") return JSON.stringify([text]);
  if ("pem" in form) return `-----BEGIN ${form.pem}-----\n${text}\n-----END ${form.pem}-----\n`;
  if ("base64" in form) return Buffer.from(String(standIn(form.base64))).toString("base64");
  if ("type" in form) return new Encoded("bytes", Buffer.from(form.type, "base64"));
  if ("items" in form) return form.items.map(standIn);
  return new Map(form.members.map(([key, item]) => [key, standIn(item)]));
}
