import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { errorCode } from "../http/errors.js";
import { durationHelp, parseDuration } from "../secrets/duration.js";
import { parseCertificates } from "../secrets/public-parts.js";
import { quoted } from "../secrets/text.js";
import { StoreError } from "./errors.js";

/** A setting carries its source, so that a message can name the argument or variable that the text came from. */
export interface Setting {
  text: string;
  source: string;
}

export class Environment {
  /** With a prefix, only variables that carry it are seen, and no saved login is. */
  constructor(
    readonly variables: NodeJS.ProcessEnv,
    readonly prefix = "",
  ) {}

  /** The first variable that is set and not blank wins. */
  get(...names: string[]): Setting | undefined {
    for (const name of names) {
      const found = setting(this.prefix + name, this.variables[this.prefix + name]);
      if (found) return found;
    }
    return undefined;
  }

  inHome(...segments: string[]): string {
    return join(this.variables.HOME || homedir(), ...segments);
  }

  /** A store's own CLI saves its login in the home folder. A missing file is no error. */
  savedFile(...segments: string[]): Setting | undefined {
    if (this.prefix) return undefined;
    const path = this.inHome(...segments);
    try {
      return setting(path, decodeFile(path));
    } catch (error) {
      if (["ENOENT", "ENOTDIR"].includes(errorCode(error))) return undefined;
      throw new StoreError("settings", `Cannot read ${quoted(path)} (${errorCode(error)}). Check its permissions.`);
    }
  }
}

/**
 * Blank text counts as unset. Final line ends are dropped, because they come from `file()`, `cat` and Windows editors,
 * and are never meant.
 */
export function setting(source: string, text: string | null | undefined): Setting | undefined {
  return text?.trim() ? { source, text: text.replace(/^\uFEFF/, "").replace(/[\r\n]{1,8}$/, "") } : undefined;
}

export function invalid({ source }: Setting, fault: string): StoreError {
  return new StoreError("settings", `${source} ${fault}`);
}

const decodeFile = (path: string) => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));

export function readSettingFile(path: Setting): string {
  const name = path.text.trim();
  try {
    return decodeFile(name.replace(/^~(?=\/)/, homedir()));
  } catch (error) {
    const code = errorCode(error);
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
      throw invalid(path, "names a file that is not UTF-8 text. Save it as UTF-8.");
    // The text is not repeated: what was taken for a path may be a mangled secret.
    throw invalid(
      path,
      `names a file that cannot be read (${code}). Check the path, which is relative to ${quoted(process.cwd())}.`,
    );
  }
}

export function parseAddress(address: Setting): URL {
  const text = address.text.trim();
  const url = URL.parse(text.includes("://") ? text : `https://${text}`);
  if (!url || !["https:", "http:"].includes(url.protocol) || /["']/.test(text)) {
    throw invalid(address, "is not a server address. Write it as https://host:port, without quotes.");
  }
  if (url.username || url.password) throw invalid(address, "holds a user name or password. Give those separately.");
  return url;
}

export function parseFlag(flag: Setting | undefined): boolean | undefined {
  if (!flag) return undefined;
  if (/^(1|t|true|yes)$/i.test(flag.text.trim())) return true;
  if (/^(0|f|false|no)$/i.test(flag.text.trim())) return false;
  throw invalid(flag, 'must be "true" or "false".');
}

export function parseTimeout(timeout: Setting | undefined): number {
  if (!timeout) return 45_000;
  const text = timeout.text.trim();
  const milliseconds = parseDuration(/^\d+$/.test(text) ? `${text}s` : text);
  if (!milliseconds) throw invalid(timeout, `is not a duration above zero. ${durationHelp}`);
  // Node's timers overflow at 24 days.
  return Math.min(milliseconds, 86_400_000);
}

/**
 * The setting holds PEM text or the path of a file. Pasting changes the layout, so the text may have CRLF, be indented,
 * be on one line, or have `\n` spelt out.
 */
function readPem(pem: Setting): string {
  const text = pem.text.includes("-----BEGIN") ? pem.text : readSettingFile(pem);
  const blocks = text
    .replace(/\\[rn]/g, "\n")
    .matchAll(/-----BEGIN ([A-Z0-9 ]+)-----([A-Za-z0-9+/=\s]+)-----END \1-----/g);
  return [...blocks]
    .map(
      ([, label, body = ""]) =>
        `-----BEGIN ${label}-----\n${body.replace(/\s/g, "").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`,
    )
    .join("");
}

export function readCertificates(pem: Setting): string[] {
  const certificates = parseCertificates(readPem(pem)).map(String);
  if (certificates.length === 0)
    throw invalid(pem, "holds no PEM certificate. Give the text from -----BEGIN CERTIFICATE-----, or a file's path.");
  return certificates;
}

export function readClientCertificate(certificate: Setting, key: Setting): { cert: string; key: string } {
  const cert = readCertificates(certificate).join("");
  const keyPem = readPem(key);
  let matches: boolean | undefined;
  try {
    matches = parseCertificates(cert)[0]?.checkPrivateKey(createPrivateKey(keyPem));
  } catch {
    throw invalid(key, "holds no usable PEM private key. If it has a passphrase, give a decrypted copy.");
  }
  if (!matches) throw invalid(key, `does not belong to the certificate in ${certificate.source}. Check both.`);
  return { cert, key: keyPem };
}
