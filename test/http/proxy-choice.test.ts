import test from "ava";
import { ProxyError } from "../../src/http/errors.js";
import { parseProxy } from "../../src/http/proxy/address.js";
import { chooseProxy } from "../../src/http/proxy/choice.js";

const choose = (url, variables, text = "") =>
  chooseProxy({ variables, named: text ? { text, source: "MY_PROXY" } : undefined }, new URL(url));
const parse = (text) => parseProxy({ text, source: "MY_PROXY" });

for (const [NO_PROXY, direct, proxied] of [
  ["*", ["a.test", "10.0.0.1"], []],
  ["corp.test", ["corp.test", "a.b.corp.test:8844"], ["notcorp.test", "corp.test.other.test"]],
  [".corp.test", ["a.corp.test"], ["corp.test"]],
  ["*.corp.test", ["a.corp.test"], ["corp.test"]],
  ["corp.test:8844", ["corp.test:8844", "a.corp.test:8844"], ["corp.test"]],
  ["corp.test:443", ["corp.test"], ["corp.test:8844"]],
  [" A.test ,, b.test", ["a.test", "B.TEST"], ["c.test"]],
  ["bücher.test", ["xn--bcher-kva.test"], ["bucher.test"]],
  ["10.0.0.1", ["10.0.0.1:8844"], ["10.0.0.10", "a.test"]],
  ["10.0.0.1:8844", ["10.0.0.1:8844"], ["10.0.0.1"]],
  ["10.1.2.3/16", ["10.1.255.1", "[::ffff:10.1.0.1]"], ["10.2.0.1", "a.test"]],
  ["2001:db8:0::1", ["[2001:db8::1]"], ["[2001:db8::2]"]],
  ["[2001:db8::1]:8844", ["[2001:db8::1]:8844"], ["[2001:db8::1]"]],
  ["2001:db8::/32", ["[2001:db8:5::1]"], ["[2001:db9::1]", "10.0.0.1"]],
  ["10.0.0.0/33,.,:443,a.test/8,0.1,https://a.test", [], ["10.0.0.1", "a.test", "a.test."]],
  ["", ["localhost:8844", "127.0.0.1", "127.8.9.1", "[::1]"], ["localhost.test"]],
]) {
  test(`NO_PROXY="${NO_PROXY}" exempts the hosts that it would in Go`, (t) => {
    const isDirect = (host) => !choose(`https://${host}`, { HTTPS_PROXY: "proxy.test", NO_PROXY });
    t.deepEqual([...direct, ...proxied].filter(isDirect), direct);
  });
}

test("each scheme has its own variable, and neither stands in for the other", (t) => {
  const both = { HTTPS_PROXY: "a.test", HTTP_PROXY: "b.test" };
  t.is(choose("https://store.test", both).host, "a.test");
  t.is(choose("http://store.test", both).host, "b.test");
  t.is(choose("https://store.test", { HTTP_PROXY: "b.test" }), undefined);
  t.is(choose("http://store.test", { HTTPS_PROXY: "a.test" }), undefined);
});

test("an upper-case variable wins unless it is blank", (t) => {
  t.is(choose("https://store.test", { HTTPS_PROXY: "a.test", https_proxy: "b.test" }).source, "HTTPS_PROXY");
  t.is(choose("https://store.test", { HTTPS_PROXY: " ", https_proxy: "b.test" }).source, "https_proxy");
  t.is(choose("https://store.test", { https_proxy: "b.test", no_proxy: "store.test" }), undefined);
});

test("a variable with no scheme is an http proxy", (t) => {
  const proxy = choose("https://store.test", { HTTPS_PROXY: "me:pw@proxy.test:3128\r\n" });
  t.like(proxy, { kind: "http", host: "proxy.test", port: 3128, login: { user: "me", password: "pw" } });
});

test("a named proxy wins over the variables, and serves loopback too", (t) => {
  t.is(choose("https://127.0.0.1", { HTTPS_PROXY: "a.test" }, "socks5://b.test").host, "b.test");
});

test("no_proxy exempts a host from a named SOCKS proxy, but not from a jumpbox", (t) => {
  const variables = { no_proxy: "store.test" };
  t.is(choose("https://store.test", variables, "socks5://a.test"), undefined);
  t.is(choose("https://store.test", variables, "ssh+socks5://a.test?private-key=key").kind, "ssh");
});

test("a bad named proxy is an error even for an exempt host", (t) => {
  t.throws(() => choose("https://store.test", { NO_PROXY: "*" }, "socks4://a.test"), { instanceOf: ProxyError });
});

test("a bad variable is an error only where it applies", (t) => {
  const variables = { https_proxy: "ftp://a.test" };
  t.throws(() => choose("https://store.test", variables), { message: /^https_proxy has no supported scheme/ });
  t.is(choose("https://localhost", variables), undefined);
});

test("what an address leaves out has a default", (t) => {
  t.like(parse("socks5://A.test/"), { kind: "socks", host: "a.test", port: 1080, login: undefined });
  t.like(parse("SOCKS5H://[::1]"), { kind: "socks", host: "::1", port: 1080 });
  t.like(parse("http://a.test"), { port: 80 });
  t.like(parse("https://a.test"), { port: 443 });
  t.like(parse("ssh+socks5://a.test?private-key=/k"), { port: 22, user: "jumpbox", knownHostsPath: undefined });
});

for (const [text, message] of [
  ["a.test:1080", /no supported scheme/],
  ["socks4://me:canary@a.test", /no supported scheme/],
  ["socks5://", /not a proxy address/],
  ["socks5://me:canary@a.test:0", /not a proxy address/],
  ["socks5://me:canary@a.test:65536", /not a proxy address/],
  ["socks5://canary:12/34@a.test", /percent-encode/],
  ["http://canary:12#34@a.test", /percent-encode/],
  ["http://canary:12?34@a.test", /percent-encode/],
  ["http://me:canary%@a.test", /percent-encode/],
  [`socks5://me:${"canary".repeat(43)}@a.test`, /255 bytes/],
  ["ssh+socks5://a.test:22", /names no private key/],
  ["ssh+socks5://me:canary@a.test?private-key=k", /holds a password/],
  ["ssh+socks5://a.test?private-key=k&known_hosts=canary", /unknown option/],
  ["ssh+socks5://a.test?private-key=k?known-hosts=h", /Put "&"/],
  ["ssh+socks5://a.test?private-key=k&known-hosts=", /empty known-hosts/],
]) {
  test(`${text.slice(0, 60)} is refused by its setting's name, without being quoted`, (t) => {
    const error = t.throws(() => parse(text), { instanceOf: ProxyError, message });
    t.regex(error.message, /^MY_PROXY /);
    t.notRegex(error.message, /canary/);
  });
}
