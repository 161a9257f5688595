// Parsing Node's public roots takes longer than most tests, and none of them can have signed a server on loopback.
// Node still parses them for its own default, unless it runs with --use-openssl-ca.
const tls = require("node:tls");

const { createSecureContext } = tls;
tls.createSecureContext = (options) =>
  createSecureContext(
    Array.isArray(options?.ca)
      ? { ...options, ca: options.ca.filter((authority) => !tls.rootCertificates.includes(authority)) }
      : options,
  );
require("node:module").syncBuiltinESMExports();
