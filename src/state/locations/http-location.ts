import { hash } from "node:crypto";
import { EncryptionError } from "../../encryption/errors.js";
import type { Reply } from "../../http/exchange.js";
import { landedReply, type Request, Transport } from "../../http/transport.js";
import { connectionError } from "../../stores/replies.js";
import {
  Environment,
  invalid,
  parseAddress,
  readCertificates,
  readClientCertificate,
} from "../../stores/setting-sources.js";
import {
  Locked,
  lockWithId,
  PermanentError,
  parseLock,
  type StateLocation,
  stateTransportSettings,
} from "./location.js";

const settingNames = {
  product: "The state server",
  address: "the state's URL",
  authorities: "TF_HTTP_CLIENT_CA_CERTIFICATE_PEM",
  timeout: "the server's capacity",
};

/** Servers answer with either status when someone else holds the lock. */
const lockedStatuses = [409, 423];

/** A team's HTTP state server is configured by the same variables that the hosts' own http backend reads. */
export function httpLocation(given: string, variables: NodeJS.ProcessEnv, prefix: string): StateLocation {
  const environment = new Environment(variables, prefix);
  const variable = (name: string) => environment.get(`TF_HTTP_${name}`);
  const address = parseAddress({ source: "The state's URL", text: given });
  const ambient = variable("ADDRESS");
  if (ambient && parseAddress(ambient).href !== address.href) {
    throw invalid(
      ambient,
      "differs from the state's URL, so the other TF_HTTP_ variables may be another state's. " +
        "Make the two the same, or unset it.",
    );
  }
  function pair(first: string, second: string) {
    const [one, other] = [variable(first), variable(second)];
    const half = one ?? other;
    if (half && !(one && other))
      throw invalid(half, `is set alone. Set both ${prefix}TF_HTTP_${first} and ${prefix}TF_HTTP_${second}.`);
    return [one, other];
  }
  const [lockAddress, unlockAddress] = pair("LOCK_ADDRESS", "UNLOCK_ADDRESS");
  const [certificate, key] = pair("CLIENT_CERTIFICATE_PEM", "CLIENT_PRIVATE_KEY_PEM");
  const authorities = variable("CLIENT_CA_CERTIFICATE_PEM");
  const transport = new Transport({
    tls: {
      authorities: authorities && readCertificates(authorities),
      client: certificate && key && readClientCertificate(certificate, key),
    },
    ...stateTransportSettings(variables),
  });
  const user = variable("USERNAME")?.text;
  const login = user
    ? { authorization: `Basic ${Buffer.from(`${user}:${variable("PASSWORD")?.text ?? ""}`).toString("base64")}` }
    : undefined;

  function send(method: string, url: URL, body?: Buffer, beforeRepeat?: Request["beforeRepeat"]): Promise<Reply> {
    const content = body && {
      "content-type": "application/json",
      "content-md5": hash("md5", body, "base64"),
    };
    // The host repeats a failed request itself, so a 500 is handed straight back.
    const isFinal = ({ status }: Reply) => status === 500;
    return transport
      .send({ method, url, headers: { ...login, ...content }, body, beforeRepeat, isFinal })
      .catch((error: unknown) => {
        throw connectionError(error, { ...settingNames, authorities: prefix + settingNames.authorities });
      });
  }

  function check(action: string, { status, body }: Reply): void {
    if (status < 300) return;
    if (lockedStatuses.includes(status)) {
      const holder = parseLock(body);
      if (holder) throw new Locked(holder);
      if (action === "lock") throw new Locked(lockWithId("unknown"));
    }
    const next = [401, 403].includes(status)
      ? `Check ${prefix}TF_HTTP_USERNAME and ${prefix}TF_HTTP_PASSWORD.`
      : "Check the server and its log.";
    const message = `The state server at ${address.origin} answered HTTP ${status} to a ${action}. ${next}`;
    throw status < 500 ? new PermanentError(message) : new EncryptionError(message);
  }

  async function read(): Promise<Buffer | undefined> {
    const reply = await send("GET", address);
    if (reply.status === 404) return undefined;
    check("read", reply);
    return reply.body.length > 0 ? reply.body : undefined;
  }

  function post(bytes: Buffer, lockId: string): Promise<Reply> {
    const url = new URL(address);
    if (lockAddress) url.searchParams.set("ID", lockId);
    const landed = async () => ((await read())?.equals(bytes) ? landedReply() : undefined);
    return send(variable("UPDATE_METHOD")?.text ?? "POST", url, bytes, landed);
  }

  return {
    needsNewSerial: true,
    lacksLocking: lockAddress === undefined,
    read,

    write: async (bytes, lockId) => check("write", await post(bytes, lockId)),

    /**
     * The stored bytes are sent again, which is safe only under a lock. A server may refuse them for their old serial.
     */
    async checkWritable(lockId) {
      const stored = lockAddress && (await read());
      const reply = stored && (await post(stored, lockId));
      if (reply && [401, 403, 405].includes(reply.status)) check("write", reply);
    },

    async lock(lock) {
      if (!lockAddress) return;
      const reply = await send(
        variable("LOCK_METHOD")?.text ?? "LOCK",
        parseAddress(lockAddress),
        Buffer.from(JSON.stringify(lock)),
      );
      // A request that is repeated after a lost reply finds our own lock.
      const isOurs = lockedStatuses.includes(reply.status) && parseLock(reply.body)?.ID === lock.ID;
      if (!isOurs) check("lock", reply);
    },

    async unlock(lock) {
      if (!unlockAddress) return;
      const body = Buffer.from(JSON.stringify(lock));
      check(
        "request to unlock",
        await send(variable("UNLOCK_METHOD")?.text ?? "UNLOCK", parseAddress(unlockAddress), body),
      );
    },

    close: () => transport.close(),
  };
}
