import { ManagedSecret } from "../../src/managed/secret.js";
import { takeNextStep } from "../../src/rotation/ca/rotate-ca.js";
import { rotateSecret } from "../../src/rotation/rotate.js";
import { generate } from "../../src/secrets/generators/generate.js";

export const steps = ["stage", "switch", "reissue", "retire"];
export const noProgress = () => ({ step() {}, done() {} });
export const step = (store, name, request = {}) => takeNextStep(store, name, request, noProgress);
export const rotate = (store, name) => rotateSecret(new ManagedSecret({ store }, { name }), noProgress);

/** The certificate is made outside the store. It signs itself, unless `signer` gives a CA's value. */
export const issueUnder = (signer, parameters) =>
  generate(
    { type: "certificate", parameters },
    signer && { certificate: signer.certificate, privateKey: signer.private_key },
  );
