/** Which proxy to use for which server. Both settings are checked before the first request. */
export interface ProxyChoice {
  /** A proxy that was named for this store, with the argument or variable that named it. It wins over `variables`. */
  named?: { text: string; source: string } | undefined;
  /** Where `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are looked up. */
  variables: NodeJS.ProcessEnv;
}
