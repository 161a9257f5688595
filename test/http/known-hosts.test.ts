import test from "ava";
import { findKnownHost } from "../../src/http/proxy/known-hosts.js";

const key = Buffer.from("the host's key");
const entry = (hosts, type = "ssh-ed25519") => `${hosts} ${type} ${key.toString("base64")}`;
const judge = (text, port = 22) => findKnownHost(text, { host: "jump.test", port }).judge(key);

test("a host is found by name, in a list or by a pattern", (t) => {
  for (const hosts of ["jump.test", "JUMP.test", "a.test,jump.test", "*.test", "j?mp.test", "*,!other.test"])
    t.is(judge(entry(hosts)), "known", hosts);
  for (const hosts of ["other.test", "jump.test.other", "jum..test", "*.test,!jump.*", "!other.test"])
    t.is(judge(entry(hosts)), "unknown", hosts);
});

test("a port other than 22 is part of the name", (t) => {
  t.is(judge(entry("[jump.test]:2222"), 2222), "known");
  t.is(judge(entry("[jump.test]:2222")), "unknown");
  t.is(judge(entry("jump.test"), 2222), "unknown");
});

test("names that ssh-keygen -H hashed are found", (t) => {
  const at22 = entry("|1|F3NxfftDphyG1K6s4J2/tA1Up1U=|xTCRP/0YNmsJfW8SfEE6VA838aQ=");
  const at2222 = entry("|1|S+Y2cUuUhb+OWkM6sZkDFvDO8Cg=|ntMd6cjYN87FwQPw0/Z+/gsz3Yc=");
  t.deepEqual([judge(at22), judge(at2222, 2222)], ["known", "known"]);
  t.deepEqual([judge(at22, 2222), judge(at2222)], ["unknown", "unknown"]);
});

test("comments, blank lines, damaged lines and CRLF are passed over", (t) => {
  t.is(judge(`# note\r\n\r\ndamaged\r\n  ${entry("jump.test")} a comment\r\n`), "known");
  t.is(judge(entry("#old,jump.test")), "unknown");
});

test("a revoked key is refused even where it is also listed", (t) => {
  t.is(judge(`${entry("jump.test")}\n${entry("@revoked *")}`), "revoked");
});

test("a certificate authority's key is not a host's key", (t) => {
  t.is(judge(entry("@cert-authority jump.test")), "unknown");
});

test("only the algorithms for the host's own keys are offered", (t) => {
  const text = [entry("jump.test", "ssh-rsa"), entry("jump.test", "ssh-dss"), entry("other.test")].join("\n");
  t.deepEqual(findKnownHost(text, { host: "jump.test", port: 22 }).algorithms, ["rsa-sha2-512", "rsa-sha2-256"]);
});
