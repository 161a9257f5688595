import { decode } from "@msgpack/msgpack";
import protobuf from "protobufjs/minimal.js";
import { FormatError } from "./format-error.js";
import { isRecord } from "./places.js";

// The hosts do not promise this format. So only the fields that give an address are interpreted, and all others are
// kept as bytes under `other`, where a secret is still found.

const lengthDelimited = 2;
const deleteAction = 5;

/** A protobuf message whose fields can be taken out by number. */
class Message {
  readonly #fields = new Map<number, Buffer[]>();
  readonly integers = new Map<number, number>();

  constructor(bytes: Buffer = Buffer.alloc(0)) {
    const reader = protobuf.Reader.create(bytes);
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      const [number, wireType] = [tag >>> 3, tag & 7];
      if (wireType === lengthDelimited) {
        const { buffer, byteOffset, length } = reader.bytes();
        const values = this.#fields.get(number) ?? [];
        values.push(Buffer.from(buffer, byteOffset, length));
        this.#fields.set(number, values);
      } else if (wireType === 0) this.integers.set(number, reader.uint32());
      else reader.skipType(wireType);
    }
  }

  one(number: number): Buffer | undefined {
    return this.#fields.get(number)?.shift();
  }

  all(number: number): Buffer[] {
    return this.#fields.get(number)?.splice(0) ?? [];
  }

  rest(): Buffer[] {
    return [...this.#fields.values()].flat();
  }
}

/** A value of dynamic type is a pair: the type, which only repeats the value's keys, and the value. */
function withoutTypes(value: unknown): unknown {
  if (Array.isArray(value))
    return value.length === 2 && value[0] instanceof Uint8Array ? withoutTypes(value[1]) : value.map(withoutTypes);
  if (!isRecord(value) || value instanceof Uint8Array) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutTypes(member)]));
}

function dynamicValue(bytes: Buffer | undefined): unknown {
  try {
    const message = new Message(bytes);
    const msgpack = message.one(1);
    return msgpack && message.rest().length === 0 ? withoutTypes(decode(msgpack, { useBigInt64: true })) : bytes;
  } catch {
    // Such as a map with the key "__proto__", which the library refuses.
    return bytes;
  }
}

function change(bytes: Buffer | undefined) {
  const message = new Message(bytes);
  const first = dynamicValue(message.one(2));
  const second = dynamicValue(message.one(2));
  const hasBefore = second !== undefined || message.integers.get(1) === deleteAction;
  return { ...(hasBefore ? { before: first, after: second } : { after: first }), other: message.rest() };
}

function resourceChange(bytes: Buffer) {
  const message = new Message(bytes);
  const address = message.one(13)?.toString() ?? "";
  return { address, mode: "", change: change(message.one(9)), private: message.one(10), other: message.rest() };
}

function named(entries: Buffer[], read: (bytes: Buffer | undefined) => object) {
  return Object.fromEntries(
    entries.map((bytes) => {
      const message = new Message(bytes);
      return [message.one(1)?.toString() ?? "", { ...read(message.one(2)), rest: message.rest() }];
    }),
  );
}

function backend(bytes: Buffer | undefined) {
  const message = new Message(bytes);
  return { config: dynamicValue(message.one(2)), other: message.rest() };
}

/** A plan's `tfplan` entry, in the shape of `show -json`. */
export function decodePlan(bytes: Buffer): unknown {
  try {
    const plan = new Message(bytes);
    if (!plan.integers.has(1)) throw new RangeError("Every plan states the version of its format.");
    return {
      variables: named(plan.all(2), (value) => ({ value: dynamicValue(value) })),
      resource_changes: plan.all(3).map(resourceChange),
      resource_drift: plan.all(18).map(resourceChange),
      output_changes: named(plan.all(4), change),
      backend: backend(plan.one(13)),
      other: plan.rest(),
    };
  } catch {
    throw new FormatError('The plan is in a format that cannot be read. Scan the output of "show -json" instead.');
  }
}
