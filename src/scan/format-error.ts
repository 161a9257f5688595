import { EncryptionError } from "../encryption/errors.js";

/** A file cannot be scanned. The class extends EncryptionError so that `namingSource` adds the file's name. */
export class FormatError extends EncryptionError {}
