import { takeNextStep } from "../../src/rotation/ca/rotate-ca.js";
import { rotateSecret } from "../../src/rotation/rotate.js";
import { generate } from "../../src/secrets/generators/generate.js";

export const steps = ["stage", "switch", "reissue", "retire"];
export const noProgress = () => ({ step() {}, done() {} });
export const step = (store, name, request = {}) => takeNextStep(store, name, request, noProgress);
export const rotate = (store, name) => rotateSecret(store, name, noProgress);

/** A certificate that is made outside the store. Without a signer's value it signs itself. */
export const issueUnder = (signer, parameters) =>
  generate(
    { type: "certificate", parameters },
    signer && { certificate: signer.certificate, privateKey: signer.private_key },
  );
