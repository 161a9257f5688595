import { createPrivateKey } from "node:crypto";
import { join } from "node:path";
import test from "ava";
import ssh2 from "ssh2";
import { temporaryFolder, until } from "../support/process.js";
import { client, fileWith, through, webServer } from "./harness.js";
import { jumpbox, sshKey } from "./proxies.js";

const knowing = (box, lines) => through(`${box.url}&known-hosts=${fileWith(lines)}`);
const withKey = (box, path) => through(`ssh+socks5://${box.address}?private-key=${path}`);

/** The request must fail at its first attempt, and must not reach the server some other way. */
async function refused(t, settings, pattern) {
  const server = await webServer(t);
  const { fails, attempts } = client(t, settings);
  const { reason } = await fails(server.url, "proxy");
  t.regex(reason, pattern);
  t.regex(reason, /MY_PROXY/);
  t.deepEqual([attempts.length, server.connections], [1, 0]);
  return reason;
}

test("concurrent requests to two servers share one SSH connection", async (t) => {
  const [box, ...servers] = [await jumpbox(t), await webServer(t), await webServer(t)];
  const { text } = client(t, through(box.url));
  const replies = await Promise.all(Array.from({ length: 30 }, (_, index) => text(servers[index % 2].hiddenUrl)));
  t.deepEqual(new Set(replies), new Set(["ok"]));
  t.is(box.connections, 1);
});

test("the user is jumpbox unless the address names one", async (t) => {
  const [box, server] = [await jumpbox(t), await webServer(t)];
  for (const url of [box.url, box.url.replace("://", "://vcap@")]) await client(t, through(url)).send(server.hiddenUrl);
  t.deepEqual([...new Set(box.users)], ["jumpbox", "vcap"]);
});

test("an SSH connection that drops, idle or in use, is made again", async (t) => {
  const box = await jumpbox(t);
  const drop = () => {
    for (const socket of box.open) socket.resetAndDestroy();
  };
  const server = await webServer(t, (response, { number }) => (number === 1 ? drop() : response.end("ok")));
  const { text } = client(t, through(box.url));
  t.is(await text(server.hiddenUrl), "ok");
  drop();
  t.is(await text(server.hiddenUrl), "ok");
  t.is(box.connections, 3);
});

test("closing the transport closes an idle SSH connection", async (t) => {
  const [box, server] = [await jumpbox(t), await webServer(t)];
  const { send, close } = client(t, through(box.url));
  await send(server.hiddenUrl);
  t.is(box.open.size, 1);
  close();
  await until(() => box.open.size === 0);
});

test("a host with several keys is verified by whichever one is listed", async (t) => {
  const [box, server] = [await jumpbox(t, { hostKeys: [sshKey("ec"), sshKey("rsa")] }), await webServer(t)];
  for (const { line } of box.hostKeys)
    t.is(await client(t, knowing(box, `${box.knownAs} ${line}`)).text(server.hiddenUrl), "ok");
});

test("a changed, revoked or missing host key stops the connection before any login", async (t) => {
  const box = await jumpbox(t);
  const [{ line }] = box.hostKeys;
  await refused(t, knowing(box, `${box.knownAs} ${sshKey().line}`), /does not list for it \(SHA256:[\w+/]{43}\)/);
  await refused(t, knowing(box, `${box.knownAs} ${line}\n@revoked * ${line}`), /marks as revoked/);
  await refused(t, knowing(box, `${box.knownAs} ${sshKey("rsa").line}`), /agreed on no SSH algorithms/);
  t.deepEqual(box.users, []);
});

test("known hosts that are unreadable or lack the host allow no connection", async (t) => {
  const box = await jumpbox(t);
  await refused(t, through(`${box.url}&known-hosts=${temporaryFolder()}`), /^known-hosts .* cannot be read \(EISDIR\)/);
  await refused(t, knowing(box, `other.test ${box.hostKeys[0].line}`), /lists no .* key for \[127.0.0.1\]:\d+/);
  await refused(t, knowing(box, ""), /lists no/);
  t.is(box.connections, 0);
});

test("a private key that cannot be used is refused with the cause, before connecting", async (t) => {
  const box = await jumpbox(t);
  const { pem, line } = sshKey();
  const lock = { format: "pem", cipher: "aes-256-cbc", passphrase: "passphrase" };
  const encrypted = [
    ssh2.utils.generateKeyPairSync("ecdsa", { bits: 256, cipher: "aes256-ctr", passphrase: "p", rounds: 1 }).private,
    createPrivateKey(pem).export({ ...lock, type: "sec1" }),
    createPrivateKey(pem).export({ ...lock, type: "pkcs8" }),
  ];
  await refused(t, withKey(box, join(temporaryFolder(), "absent")), /^private-key .* cannot be read \(ENOENT\)/);
  for (const text of encrypted) await refused(t, withKey(box, fileWith(text)), /encrypted key/);
  for (const text of ["", "not a key", line, pem.slice(0, 100)])
    await refused(t, withKey(box, fileWith(text)), /no usable private key/);
  t.is(box.connections, 0);
});

test("a key that is pasted in place of its path is not shown", async (t) => {
  const { pem } = sshKey();
  const reason = await refused(t, withKey(await jumpbox(t), encodeURIComponent(pem)), /cannot be read/);
  t.false(reason.includes(pem.split("\n")[1]));
});

test("a key that the jumpbox does not accept is tried once", async (t) => {
  await refused(t, withKey(await jumpbox(t), fileWith(sshKey().pem)), /refused the key for the user "jumpbox"/);
});

test("a jumpbox that forbids forwarding is reported as such", async (t) => {
  await refused(t, through((await jumpbox(t, { forwards: false })).url), /TCP forwarding is prohibited/);
});
