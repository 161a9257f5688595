import { DiagnosticError } from "../../../src/framework/diagnostics.js";
import { attribute } from "../../../src/framework/schema.js";
import { unknown } from "../../../src/framework/values.js";

const common = {
  story: attribute.string("The trace that this block's calls belong to.").required(),
  name: attribute.string("Another name replaces the resource."),
  id: attribute.string("The call that made this object.").computed(),
};
const resourceSchema = {
  ...common,
  size: attribute.string("An argument that changes in place."),
  shade: attribute.string("An argument that the provider fills in.").optionalComputed(),
  secret: attribute.string("An argument that no state holds.").writeOnly(),
};

const show = (values) =>
  Object.entries(values)
    .filter(([name, value]) => value !== null && name !== "story")
    .map(([name, value]) => `${name}=${value === unknown ? "?" : value}`)
    .sort()
    .join(",");

/**
 * The recorder is a provider that stores nothing and writes down its calls. Each call has a mark of its own, which it
 * returns as its private data and gives as a warning, so a trace shows where the host passed each on.
 */
export class Recorder {
  /** The calls of the current command are kept by story and process. Process 0 is the one that is never configured. */
  calls = {};
  #command = 0;
  #processes = 0;
  #mishaps = {};

  /**
   * `mishaps` maps "STORY CALL", or "STORY in process N CALL", to "throws", "errs", "gone" or "interrupts".
   * A call that interrupts uses `this.interrupt`, which a player sets to do what Ctrl-C does.
   */
  begin(mishaps = {}) {
    this.calls = {};
    this.#command++;
    this.#processes = 0;
    this.#mishaps = mishaps;
  }

  #record(method, { config, prior, notes = prior?.notes }, report) {
    const { story } = config ?? prior.state;
    const key = `${story} in process ${this.#processes}`;
    // Calls are counted by object, so that a mark does not depend on the order of a resource and its deposed objects.
    const stem = `${story}/${this.#command}.${this.#processes}/${method}(${prior?.state.id ?? ""})`;
    this.calls[key] ??= [];
    const mark = stem + this.calls[key].filter((call) => call.startsWith(stem)).length;
    this.calls[key].push(`${mark} config[${show(config ?? {})}] prior[${show(prior?.state ?? {})}] private[${notes}]`);
    report.warn(mark, "Recorded.");
    return { mark, mishap: this.#mishaps[`${story} ${method}`] ?? this.#mishaps[`${key} ${method}`] };
  }

  async #handle(method, received, { report, signal }) {
    const { mark, mishap } = this.#record(method, received, report);
    if (mishap === "throws") throw new DiagnosticError(`${mark} failed`, "As scripted.");
    if (mishap === "errs") report.error(`${mark} failed`, "As scripted.");
    if (mishap === "interrupts") {
      const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
      this.interrupt();
      await stopped;
    }
    return { mark, mishap };
  }

  #described(schema) {
    const validate = (config, report) => void this.#record("validate", { config }, report);
    return { name: "recorder_thing", description: "", schema, validate };
  }

  #resource() {
    const answer = async (method, received, call, computed = () => ({})) => {
      const { mark } = await this.#handle(method, received, call);
      return { computed: computed(mark), notes: mark };
    };
    return {
      ...this.#described(resourceSchema),
      identity: { schema: { story: common.story }, of: ({ story }) => ({ story }), importId: ({ story }) => story },
      refresh: async (prior, call) => {
        const { mark, mishap } = await this.#handle("refresh", { prior }, call);
        return mishap === "gone" ? null : { state: prior.state, notes: mark };
      },
      planCreate: (config, notes, call) => answer("planCreate", { config, notes }, call),
      planUpdate: async (config, prior, call) => ({
        ...(await answer("planUpdate", { config, prior }, call)),
        replace: ["name"],
      }),
      planDestroy: (prior, { report }) => ({ notes: this.#record("planDestroy", { prior }, report).mark }),
      create: ({ config }, call) => answer("create", { config }, call, (id) => ({ id, shade: "grey" })),
      update: ({ config }, prior, call) => answer("update", { config, prior }, call),
      delete: (prior, call) => answer("delete", { prior }, call),
      import: (story, call) => answer("import", { config: { story } }, call, (id) => ({ story, id })),
    };
  }

  #reader() {
    const read = async (config, call) => ({ id: (await this.#handle("read", { config }, call)).mark });
    return { ...this.#described(common), read };
  }

  #ephemeral() {
    const reader = this.#reader();
    const open = async (config, call) => ({
      computed: await reader.read(config, call),
      close: (closing) => this.#handle("close", { config }, closing),
    });
    return { ...reader, open };
  }

  provider = {
    name: "recorder",
    description: "",
    schema: {},
    configure: async () => ({ process: ++this.#processes }),
    explain: () => undefined,
    resources: [this.#resource()],
    dataSources: [this.#reader()],
    ephemeralResources: [this.#ephemeral()],
    listResources: [],
    actions: [],
  };
}
