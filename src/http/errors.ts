export type HttpFault =
  | "unreachable"
  | "untrusted"
  | "handshake"
  | "interrupted"
  | "timeout"
  | "unconfirmed"
  | "too_large"
  | "redirect"
  | "proxy"
  | "bad_request";

/**
 * An HttpError holds only our own text and the system's error code, because a foreign error can hold the whole request.
 */
export class HttpError extends Error {
  constructor(
    readonly fault: HttpFault,
    readonly origin: string,
    readonly reason: string,
    /** A failure is transient if another attempt might fare better. */
    readonly transient = fault === "unreachable" || fault === "interrupted" || fault === "timeout",
  ) {
    super(`${origin}: ${reason}`);
  }
}

/** A proxy serves many origins, so its failure becomes an HttpError only when it reaches a request. */
export class ProxyError extends Error {
  readonly transient: boolean;

  constructor(reason: string, { transient = false } = {}) {
    super(reason);
    this.transient = transient;
  }
}

const unreachableCodes = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL)$/;
const untrustedCodes =
  /^(CERT_|UNABLE_TO_|SELF_SIGNED_|DEPTH_ZERO_|INVALID_(CA|PURPOSE)|ERR_TLS_CERT_|ERROR_IN_CERT_|PATH_LENGTH_|UNSPECIFIED$)/;

export function errorCode(error: unknown): string {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : "no error code";
}

export function fromSystemError(error: unknown, origin: string): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof ProxyError) return new HttpError("proxy", origin, error.message, error.transient);
  const code = errorCode(error);
  if (unreachableCodes.test(code)) return new HttpError("unreachable", origin, code);
  if (untrustedCodes.test(code)) return new HttpError("untrusted", origin, code);
  if (/^(EPROTO|ERR_SSL_|ERR_OSSL_)/.test(code)) return new HttpError("handshake", origin, code);
  if (/^ERR_(INVALID|UNESCAPED)/.test(code)) return new HttpError("bad_request", origin, code);
  return new HttpError("interrupted", origin, code);
}
