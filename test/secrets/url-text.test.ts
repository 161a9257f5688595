import test from "ava";
import { quoted } from "../../src/secrets/text.js";
import { nameOf } from "../../src/state/addresses/address.js";
import { cli } from "../support/process.js";

test("a second URL in the same argument does not show its credentials", async (t) => {
  for (const first of ["s3://b/a", "https://127.0.0.1/a", "postgres://127.0.0.1:1/db", "postgres://u:p@127.0.0.1/db"])
    for (const separator of [",", " ", "\n", ";", ""])
      for (const user of ["secret1:secret2@127.0.0.1/db", "secret1:secret?secret2@127.0.0.1", "secret1:secret2"]) {
        const source = `${first}${separator}postgres://${user}`;
        t.notRegex(`${quoted(source)} ${nameOf(source)}`, /secret/, source);
      }

  const { stderr } = await cli(["state", "inspect", "--stat=s3://b/a,postgres://secret1:secret2@127.0.0.1/db", "x"]);
  t.regex(stderr, /unknown option '--stat=s3:\/\/b\/a,postgres:\/\/…\n/);
});
