import { EncryptionError } from "../encryption/errors.js";

/** A file that cannot be scanned. It is of the kind that other unreadable state is, so `namingSource` names the file. */
export class FormatError extends EncryptionError {}
