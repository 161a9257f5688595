import type { Methods } from "../../plugin/grpc.js";
import { log } from "../../plugin/log.js";
import type { Core } from "../core.js";
import type { Call, Described } from "../definitions.js";
import { DiagnosticError } from "../diagnostics.js";
import { wireDiagnostic } from "./convert.js";
import { tfplugin6 as requests } from "./generated/requests.js";
import { tfplugin6 as responses } from "./generated/responses.js";

type CallsWith<Reply extends string> = {
  [Name in keyof typeof responses]: Reply extends keyof (typeof responses)[Name] ? Name : never;
}[keyof typeof responses];
type UnaryName = CallsWith<"Response">;
type StreamName = CallsWith<"Event">;
type CallName = UnaryName | StreamName;
type Request<Name extends CallName> = ReturnType<(typeof requests)[Name]["Request"]["decode"]>;
type Response<Name extends UnaryName> = Parameters<(typeof responses)[Name]["Response"]["encode"]>[0];
type Event<Name extends StreamName> = Parameters<(typeof responses)[Name]["Event"]["encode"]>[0];

interface Encoder<Message> {
  encode(message: Message): { finish(): Uint8Array };
}

// These tables are typed by call name, so that one name picks a matching decoder, encoder and handler.
const decoders: { [Name in CallName]: { Request: { decode(bytes: Uint8Array): Request<Name> } } } = requests;
const encoders: { [Name in UnaryName]: { Response: Encoder<Response<Name>> } } = responses;
const eventEncoders: { [Name in StreamName]: { Event: Encoder<Event<Name>> } } = responses;

export function find<T extends Described>(definitions: readonly T[], typeName: string): T {
  const found = definitions.find(({ name }) => name === typeName);
  if (found) return found;
  throw new DiagnosticError("Unknown type", `This version of the provider has no "${typeName}". Upgrade the provider.`);
}

/** The router wraps the handler of each protocol call in its decoding, diagnostics and encoding. */
export class Router<Session> {
  readonly methods: Methods = {};

  constructor(readonly core: Core<Session>) {}

  on<Name extends UnaryName>(
    name: Name,
    handle: (request: Request<Name>, call: Call) => Response<Name> | Promise<Response<Name>>,
    onFailure?: (request: Request<Name>) => Response<Name>,
  ): void {
    this.methods[`/tfplugin6.Provider/${name}`] = async (bytes) => {
      const request = decoders[name].Request.decode(bytes);
      const { result, diagnostics } = await this.run(name, (call) => handle(request, call));
      const response = { ...(result ?? onFailure?.(request)), diagnostics };
      // The cast is safe because every field of a response is optional, so diagnostics alone make a valid one.
      return encoders[name].Response.encode(response as Response<Name>).finish();
    };
  }

  /** Each stream has its own place for diagnostics, so the handler calls `run` itself. */
  onStream<Name extends StreamName>(
    name: Name,
    handle: (request: Request<Name>, send: (event: Event<Name>) => void) => Promise<void>,
  ): void {
    this.methods[`/tfplugin6.Provider/${name}`] = {
      stream: async (bytes, send) =>
        handle(decoders[name].Request.decode(bytes), (event) => send(eventEncoders[name].Event.encode(event).finish())),
    };
  }

  async run<T>(name: CallName, work: (call: Call) => T | Promise<T>) {
    const { result, report } = await this.core.run(work);
    log("trace", "Answered a call", { call: name, diagnostics: report.all.length });
    return { result, diagnostics: report.all.map(wireDiagnostic) };
  }
}
