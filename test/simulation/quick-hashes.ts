// Importing this file spares the CredHub in memory the 5,000 rounds of each user's password hash, which would take most
// of a sequence's time. Only a test file that never looks at a hash may do so.
import { createHash } from "node:crypto";
import { sha512 } from "sha512-crypt-ts";

sha512.crypt = (password, salt) =>
  `$6$${salt}$${createHash("sha512")
    .update(salt + password)
    .digest("base64url")}`;
