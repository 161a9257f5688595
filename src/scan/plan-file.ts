// A saved plan is a ZIP archive of the configuration, two states, and the changes in an entry named `tfplan`.
import { crc32, inflateRawSync } from "node:zlib";
import { decode, ExtData } from "@msgpack/msgpack";
import protobuf from "protobufjs/minimal.js";
import { maxStateBytes } from "../state/state-file.js";
import { FormatError } from "./format-error.js";
import { isRecord } from "./is-record.js";

// The archive is read here because the fflate library checks no checksum, and silently cuts an entry off at the size
// that it declares. Either could make a damaged plan look clean.

export interface ZipEntry {
  name: string;
  read(): Buffer;
}

const damaged = () => new FormatError("The ZIP archive is truncated or damaged. Save the plan again.");

/** Reading past the end and inflating bad data both throw, and either means that the archive is damaged. */
function orDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch {
    throw damaged();
  }
}

function entryAt(zip: Buffer, at: number): ZipEntry & { size: number; next: number } {
  if (zip.toString("latin1", at, at + 4) !== "PK\x01\x02") throw damaged();
  const isStored = zip.readUInt16LE(at + 10) === 0;
  const checksum = zip.readUInt32LE(at + 16);
  const packedSize = zip.readUInt32LE(at + 20);
  const size = zip.readUInt32LE(at + 24);
  const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
  const header = zip.readUInt32LE(at + 42);
  const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
  const packed = zip.subarray(start, start + packedSize);
  return {
    name: zip.toString("utf8", at + 46, nameEnd),
    size,
    next: nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32),
    read() {
      const bytes = isStored ? packed : orDamaged(() => inflateRawSync(packed, { maxOutputLength: size + 1 }));
      if (bytes.length !== size || crc32(bytes) !== checksum) throw damaged();
      return bytes;
    },
  };
}

/** Nothing is inflated until an entry is read, and inflation stops once it passes the size that the entry declared. */
export function zipEntries(zip: Buffer): ZipEntry[] {
  const entries = orDamaged(() => {
    const end = zip.lastIndexOf("PK\x05\x06", undefined, "latin1");
    if (end < 0) throw damaged();
    const listed = [];
    for (let at = zip.readUInt32LE(end + 16); at !== end; ) {
      const entry = entryAt(zip, at);
      listed.push(entry);
      at = entry.next;
    }
    return listed;
  });
  if (entries.reduce((total, { size }) => total + size, 0) > maxStateBytes) {
    throw new FormatError(
      `The archive expands to more than the limit of ${maxStateBytes / 2 ** 20} MiB. ` +
        "Check that it is the right file, or split the state.",
    );
  }
  return entries;
}

// The hosts do not promise this format. So only the fields that give an address or a mark are interpreted, and all others are
// kept as bytes under `other`, where a secret is still found.

const varint = 0;
const lengthDelimited = 2;
const deleteAction = 5;

// These are the numbers of the fields in the hosts' planfile.proto.
const planFields = { version: 1, variables: 2, resourceChanges: 3, outputChanges: 4, backend: 13, resourceDrift: 18 };
const resourceFields = { provider: 8, change: 9, private: 10, address: 13 };
const changeFields = { action: 1, values: 2, beforeSensitive: 3, afterSensitive: 4 };
const pathFields = { steps: 1 };
const stepFields = { attribute: 1, key: 2 };
const entryFields = { name: 1, value: 2, sensitive: 3 };
const backendFields = { config: 2 };
const dynamicValueFields = { msgpack: 1 };

/** Reading a field takes it out of this protobuf message, so that `rest` gives all the bytes that went unread. */
class Message {
  readonly #fields = new Map<number, Buffer[]>();
  readonly integers = new Map<number, number>();

  constructor(bytes: Buffer = Buffer.alloc(0)) {
    const reader = protobuf.Reader.create(bytes);
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      const [number, wireType] = [tag >>> 3, tag & 7];
      if (wireType === lengthDelimited) {
        const values = this.#fields.get(number) ?? [];
        const { buffer, byteOffset, length } = reader.bytes();
        values.push(Buffer.from(buffer, byteOffset, length));
        this.#fields.set(number, values);
      } else if (wireType === varint) this.integers.set(number, reader.uint32());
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

/** A value of dynamic type is a pair of type and value. The type is dropped, as it only repeats the value's keys. */
function withoutTypes(value: unknown): unknown {
  if (Array.isArray(value))
    return value.length === 2 && value[0] instanceof Uint8Array ? withoutTypes(value[1]) : value.map(withoutTypes);
  if (!isRecord(value) || value instanceof Uint8Array || value instanceof ExtData) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutTypes(member)]));
}

function dynamicValue(bytes: Buffer | undefined): unknown {
  try {
    const message = new Message(bytes);
    const msgpack = message.one(dynamicValueFields.msgpack);
    return msgpack && message.rest().length === 0 ? withoutTypes(decode(msgpack, { useBigInt64: true })) : bytes;
  } catch {
    // The library refuses some values, such as a map with the key "__proto__". Those are searched as bytes.
    return bytes;
  }
}

function stepsIn(path: Buffer): string[] {
  return new Message(path).all(pathFields.steps).map((bytes) => {
    const step = new Message(bytes);
    return String(step.one(stepFields.attribute) ?? dynamicValue(step.one(stepFields.key)));
  });
}

/** A mask has the shape of its value, with `true` at each of the paths. */
function maskOf(paths: string[][]): unknown {
  if (paths.some(({ length }) => length === 0)) return true;
  const below = (step: string) => paths.filter(([first]) => first === step).map((path) => path.slice(1));
  return Object.fromEntries(
    [...new Set(paths.map(([first = ""]) => first))].map((step) => [step, maskOf(below(step))]),
  );
}

function outputChange(bytes: Buffer | undefined, isSensitive: boolean) {
  return { ...change(bytes), before_sensitive: isSensitive, after_sensitive: isSensitive };
}

function change(bytes: Buffer | undefined) {
  const message = new Message(bytes);
  const first = dynamicValue(message.one(changeFields.values));
  const second = dynamicValue(message.one(changeFields.values));
  const hasBefore = second !== undefined || message.integers.get(changeFields.action) === deleteAction;
  return {
    ...(hasBefore ? { before: first, after: second } : { after: first }),
    before_sensitive: maskOf(message.all(changeFields.beforeSensitive).map(stepsIn)),
    after_sensitive: maskOf(message.all(changeFields.afterSensitive).map(stepsIn)),
    other: message.rest(),
  };
}

function resourceChange(bytes: Buffer) {
  const message = new Message(bytes);
  const address = message.one(resourceFields.address)?.toString() ?? "";
  // `placeInJson` knows a resource by its having both an address and a mode.
  return {
    address,
    mode: "",
    provider_name: message.one(resourceFields.provider)?.toString(),
    change: change(message.one(resourceFields.change)),
    private: message.one(resourceFields.private),
    other: message.rest(),
  };
}

function named(entries: Buffer[], read: (bytes: Buffer | undefined, isSensitive: boolean) => object) {
  return Object.fromEntries(
    entries.map((bytes) => {
      const message = new Message(bytes);
      const name = message.one(entryFields.name)?.toString() ?? "";
      return [
        name,
        {
          ...read(message.one(entryFields.value), message.integers.get(entryFields.sensitive) === 1),
          rest: message.rest(),
        },
      ];
    }),
  );
}

function backend(bytes: Buffer | undefined) {
  const message = new Message(bytes);
  return { config: dynamicValue(message.one(backendFields.config)), other: message.rest() };
}

/** A plan's `tfplan` entry is brought into the shape of `show -json`, so that `placeInJson` can name places in both. */
export function decodePlan(bytes: Buffer, sensitiveVariables: string[]): Record<string, unknown> {
  try {
    const plan = new Message(bytes);
    if (!plan.integers.has(planFields.version)) throw new RangeError("Every plan states the version of its format.");
    const variables = Object.fromEntries(sensitiveVariables.map((name) => [name, { sensitive: true }]));
    return {
      variables: named(plan.all(planFields.variables), (value) => ({ value: dynamicValue(value) })),
      resource_changes: plan.all(planFields.resourceChanges).map(resourceChange),
      resource_drift: plan.all(planFields.resourceDrift).map(resourceChange),
      output_changes: named(plan.all(planFields.outputChanges), outputChange),
      backend: backend(plan.one(planFields.backend)),
      configuration: { root_module: { variables } },
      other: plan.rest(),
    };
  } catch {
    throw new FormatError('The plan is in a format that cannot be read. Scan the output of "show -json" instead.');
  }
}
