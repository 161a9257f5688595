/** These variables would win over the dev server's own settings, or send its traffic elsewhere. */
export const competingVariables = [
  "CREDHUB_USERNAME",
  "CREDHUB_PASSWORD",
  "CREDHUB_CLIENT_CERT",
  "CREDHUB_CLIENT_KEY",
  "CREDHUB_PROXY",
];

export const withoutCompetingVariables = (variables: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(variables).filter(([name]) => !competingVariables.includes(name)));
