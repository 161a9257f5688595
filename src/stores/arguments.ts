type Optional<T> = { [K in keyof T]?: T[K] | null };

export type CredhubArguments = Optional<{
  credhub_server: string;
  client_id: string;
  client_secret: string;
  username: string;
  password: string;
  client_cert: string;
  client_key: string;
  ca_cert: string;
  skip_ssl_validation: boolean;
  proxy: string;
}>;

/** The provider block's settings. Commands have none, and rely on the environment. */
export type StoreArguments = CredhubArguments & Optional<{ timeout: string }>;
