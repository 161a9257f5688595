// Terraform reads and writes plans and errored.tfstate only in plaintext. So each run gets a folder that no other user
// can open: what the host reads is decrypted into it, and what the host writes is led there by a link and encrypted
// afterwards. The folder lies in .terraform, where it outlives a container and the next run finds it after a kill.
import { hash } from "node:crypto";
import { readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { copyFile, lstat, mkdir, mkdtemp, readdir, readFile, realpath, rm, stat, writeFile } from "node:fs/promises";
import { hostname, tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { parseEnvelope } from "../../encryption/envelope.js";
import type { LazyKeyring } from "../../encryption/key-options.js";
import { errorCode } from "../../http/errors.js";
import { fileError, ifExists, readLocalState, writeAtomically } from "../../state/files.js";
import { namingSource } from "../../state/input.js";
import { encryptFile, isEncrypted, isZip, maxStateBytes } from "../../state/state-file.js";
import { processIdentity } from "../child.js";
import type { HostCommand } from "../host-command.js";

const prefix = "credhub-tf-run-";
const erroredName = "errored.tfstate";
const relinkMilliseconds = 200;

/** The record tells a later run whether this one is over, and what it may have left. */
const recordSchema = v.object({
  machine: v.string(),
  execProcess: v.optional(v.string()),
  hostProcess: v.optional(v.string()),
  changesState: v.boolean(),
  /** The path of the saved plan is relative to the private folder. */
  savedPlan: v.optional(v.string()),
});
type RunRecord = v.InferOutput<typeof recordSchema>;

export const erroredStateOf = ({ folder }: HostCommand) => join(folder, erroredName);

/** On Windows a folder's mode means nothing, and only the user's temporary folder is private. */
const nameStemOf = ({ folder, dataFolder }: HostCommand) =>
  process.platform === "win32"
    ? join(tmpdir(), `${prefix}${hash("sha256", resolve(folder)).slice(0, 16)}-`)
    : join(dataFolder, prefix);

/** Returns the file in a private folder that `path` is a link to, if it is such a link. */
async function privateTargetOf(path: string): Promise<string | undefined> {
  try {
    const target = resolve(await realpath(dirname(path)), readlinkSync(path));
    return basename(dirname(target)).startsWith(prefix) ? target : undefined;
  } catch {
    return undefined;
  }
}

/** A plan and an unsaved state are encrypted, so they get the mode that the host itself would have given them. */
async function writeEncrypted(path: string, bytes: Buffer, keys: LazyKeyring): Promise<void> {
  await writeAtomically(path, encryptFile(bytes, await keys.dataKey())).catch((error: unknown) => {
    throw fileError("write", path, error);
  });
}

/**
 * Leaves errored.tfstate as an encrypted file if it holds anything, whether it is a link or a host wrote it in place.
 */
export async function encryptErroredState(host: HostCommand, keys: LazyKeyring): Promise<void> {
  const path = erroredStateOf(host);
  const [bytes, target] = [await readLocalState(path), await privateTargetOf(path)];
  if (bytes && !isEncrypted(bytes)) await writeEncrypted(path, bytes, keys);
  else if (bytes && target) await writeAtomically(path, bytes);
  if (bytes && target) await writeFile(target, "");
}

export class PrivateFolder {
  #relinking: NodeJS.Timeout | undefined;

  private constructor(
    readonly path: string,
    readonly record: RunRecord,
    private readonly host: HostCommand,
    private readonly keys: LazyKeyring,
  ) {}

  static async create(host: HostCommand, keys: LazyKeyring): Promise<PrivateFolder> {
    const stem = nameStemOf(host);
    try {
      await mkdir(dirname(stem), { recursive: true });
      const record = {
        machine: hostname(),
        execProcess: processIdentity(process.pid),
        changesState: host.changesState,
      };
      const folder = new PrivateFolder(await realpath(await mkdtemp(stem)), record, host, keys);
      folder.#update({});
      return folder;
    } catch (error) {
      throw fileError("write", dirname(stem), error);
    }
  }

  /** Finds the folders of the runs in this working folder whose `exec` was killed. */
  static async abandoned(host: HostCommand, keys: LazyKeyring): Promise<PrivateFolder[]> {
    const stem = nameStemOf(host);
    const parent = await realpath(dirname(stem)).catch(() => dirname(stem));
    const names = (await readdir(parent).catch((): string[] => [])).filter((name) => name.startsWith(basename(stem)));
    // The killed run may have had another TF_DATA_DIR.
    const linked = await privateTargetOf(erroredStateOf(host));
    const folders: PrivateFolder[] = [];
    for (const path of new Set([...names.map((name) => join(parent, name)), ...(linked ? [dirname(linked)] : [])])) {
      const text = await readFile(join(path, "record"), "utf8").catch(() => "");
      // A folder without a record is just being made, or is another user's.
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), text);
      const folder = parsed.success && new PrivateFolder(path, parsed.output, host, keys);
      if (folder && !folder.#pidIfRunning(folder.record.execProcess)) folders.push(folder);
    }
    return folders;
  }

  /** A host outlives an `exec` that is killed. */
  get runningHost(): number | undefined {
    return this.#pidIfRunning(this.record.hostProcess);
  }

  /** A run on another machine counts as over, because in CI that machine is a container that has gone. */
  #pidIfRunning(identity = ""): number | undefined {
    const pid = Number.parseInt(identity, 10);
    return this.record.machine === hostname() && pid > 0 && processIdentity(pid) === identity ? pid : undefined;
  }

  #update(changes: Partial<RunRecord>): void {
    writeFileSync(join(this.path, "record"), JSON.stringify(Object.assign(this.record, changes)));
  }

  recordHost(pid: number): void {
    try {
      this.#update({ hostProcess: processIdentity(pid) });
    } catch {
      // The host is running by now, and must not lose its backend over a record.
    }
  }

  /** Returns the path of a decrypted copy of the file, or undefined if it is not an encrypted file. */
  async decrypt(file: string): Promise<string | undefined> {
    const found = await stat(file).catch(() => undefined);
    const bytes = found?.isFile() && found.size <= maxStateBytes && (await readLocalState(file));
    const plaintext = await namingSource(file, async () => {
      const envelope = bytes && parseEnvelope(bytes);
      return envelope && (await this.keys.keyring()).decrypt(envelope);
    });
    if (!plaintext) return undefined;
    const copy = join(this.path, `decrypted-${basename(file)}`);
    await writeFile(copy, plaintext, { mode: 0o600 }).catch((error: unknown) => {
      throw fileError("write", copy, error);
    });
    return copy;
  }

  /**
   * The link is relative, so that it holds wherever the working folder is mounted. Returns why it failed, if it did.
   */
  #link(path: string, name: string): string | undefined {
    try {
      writeFileSync(join(this.path, name), "", { mode: 0o600 });
      symlinkSync(relative(dirname(path), join(this.path, name)), path);
      return undefined;
    } catch (error) {
      return errorCode(error);
    }
  }

  /**
   * Where no link can be made, as on Windows without the right to, the host writes in place and `close` encrypts that.
   */
  async receiveErroredState(): Promise<void> {
    const path = join(await realpath(this.host.folder), erroredName);
    // What is there holds nothing, or the run would have been refused. It stays only if it is a running apply's link.
    if (!((await privateTargetOf(path)) && (await ifExists(stat(path))))) await rm(path, { force: true });
    if (this.#link(path, erroredName) !== "EEXIST") return;
    // This run may be waiting for that one's lock, and takes the name as soon as it is free.
    this.#relinking = setInterval(() => {
      if (this.#link(path, erroredName) !== "EEXIST") clearInterval(this.#relinking);
    }, relinkMilliseconds);
  }

  /** Returns the arguments to add. With a link there are none, and the host's advice names the plan as the user did. */
  async receivePlan(given: string): Promise<string[]> {
    const found = await stat(given).catch(() => undefined);
    if (found && !found.isFile()) return [];
    try {
      const isOwnLink = await privateTargetOf(given);
      const path = found && !isOwnLink ? await realpath(given) : join(await realpath(dirname(given)), basename(given));
      // A plan that fails leaves the earlier file as it was.
      if (found && !isOwnLink) await copyFile(path, join(this.path, "earlier-plan"));
      this.#update({ savedPlan: relative(this.path, path) });
      await rm(path, { force: true });
      return this.#link(path, "plan") ? [`-out=${join(this.path, "plan")}`] : [];
    } catch (error) {
      throw fileError("write", given, error);
    }
  }

  /** Moves what the host wrote out of the folder, encrypted, and removes the folder. A killed run's plan is dropped. */
  async close({ wasKilled = false } = {}): Promise<void> {
    clearInterval(this.#relinking);
    // If this fails the folder stays, with the only copy of the state, for the next run to find.
    if (this.record.changesState) await this.#collectErroredState();
    try {
      if (this.record.savedPlan) await this.#collectPlan(resolve(this.path, this.record.savedPlan), wasKilled);
    } finally {
      await rm(this.path, { recursive: true, force: true });
    }
  }

  async #unlink(path: string): Promise<void> {
    if (dirname((await privateTargetOf(path)) ?? "") === this.path) await rm(path, { force: true });
  }

  async #collectErroredState(): Promise<void> {
    const path = erroredStateOf(this.host);
    await encryptErroredState(this.host, this.keys);
    await this.#unlink(path);
    // The file still holds a state only if its link was deleted meanwhile, as by "git clean".
    const unlinked = await readLocalState(join(this.path, erroredName));
    if (!unlinked) return;
    const isTaken = await readLocalState(path);
    await writeEncrypted(isTaken ? `${path}.${Date.now()}.backup` : path, unlinked, this.keys);
  }

  async #collectPlan(path: string, wasKilled: boolean): Promise<void> {
    await this.#unlink(path);
    const inPlace = (await ifExists(lstat(path)))?.isFile() ? await readLocalState(path) : undefined;
    const written = wasKilled ? undefined : await readLocalState(join(this.path, "plan"));
    const plan = written ?? (inPlace && isZip(inPlace) ? inPlace : undefined);
    if (plan) await writeEncrypted(path, plan, this.keys);
    else if (!inPlace) await ifExists(copyFile(join(this.path, "earlier-plan"), path));
  }
}
