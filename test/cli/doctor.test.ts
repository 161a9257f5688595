import test from "ava";
import { refusingPort } from "../http/harness.js";
import { onEachStore } from "../support/matrix.js";
import { cli } from "../support/process.js";
import { devServer } from "../support/stores.js";

onEachStore("a working set-up passes every step, and shows no value", async (t, { root, set, environment }) => {
  await set(`${root}/db`, "value", "canary");

  const { status, stdout } = await cli(["doctor", "--json", "--name", `${root}/db`], { env: environment });

  t.is(status, 0);
  t.deepEqual(
    JSON.parse(stdout).map(({ step }) => step),
    ["settings", "connection", "TLS", "login", "read", "host", "host"],
  );
  t.false(stdout.includes("canary"));
});

test("the step that fails is named", async (t) => {
  const { environment } = await devServer(t);
  const faults = {
    settings: { CREDHUB_SECRET: "" },
    connection: { CREDHUB_SERVER: `127.0.0.1:${await refusingPort(t)}` },
    TLS: { CREDHUB_CA_CERT: "" },
    login: { CREDHUB_SECRET: "wrong" },
    read: {},
  };
  for (const [step, fault] of Object.entries(faults)) {
    const { status, stdout } = await cli(["doctor", "--name", "/absent"], { env: { ...environment, ...fault } });
    t.is(status, 1);
    t.deepEqual(
      [...stdout.matchAll(/^failed +(\w+)/gm)].map(([, name]) => name),
      [step],
    );
  }
});

test("a token that lacks a scope fails the login step, with no secret to read", async (t) => {
  const { server, environment } = await devServer(t);
  const { id, secret } = server.addClient("reader", [], ["credhub.read"]);

  const { status, stdout } = await cli(["doctor"], {
    env: { ...environment, CREDHUB_CLIENT: id, CREDHUB_SECRET: secret },
  });

  t.is(status, 1);
  t.regex(stdout, /^failed +login +The token lacks a scope/m);
});
