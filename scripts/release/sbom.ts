import { PackageURL } from "packageurl-js";
import { root } from "../paths.js";
import { type BundledPackage, readPackage } from "./bundled-packages.js";

/**
 * The release executable's bill of materials is CycloneDX JSON. The optional timestamp and serial number are left out,
 * because they would make two builds differ.
 */
export function billOfMaterials(packages: BundledPackage[]): string {
  const product = npmComponent("application", readPackage(root));
  const components = [nodeComponent(), ...packages.map((bundled) => npmComponent("library", bundled))];
  const document = {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: product },
    components,
    dependencies: [{ ref: product.purl, dependsOn: components.map(({ purl }) => purl) }],
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}

function npmComponent(type: "application" | "library", { name, version, licence }: BundledPackage) {
  const scope = /^(@[^/]+)\//.exec(name)?.[1];
  const purl = new PackageURL("npm", scope, name.replace(`${scope}/`, ""), version).toString();
  return { type, "bom-ref": purl, name, version, licenses: licenceChoice(licence), purl };
}

/** Vulnerability databases know Node by its CPE name. Its version fixes those of V8, OpenSSL and its other parts. */
function nodeComponent() {
  const version = process.versions.node;
  const purl = new PackageURL("generic", undefined, "node", version).toString();
  const cpe = `cpe:2.3:a:nodejs:node.js:${version}:*:*:*:*:*:*:*`;
  return { type: "platform", "bom-ref": purl, name: "node", version, licenses: licenceChoice("MIT"), cpe, purl };
}

/** CycloneDX has one field for a single licence, and another for an expression such as "MIT OR Apache-2.0". */
function licenceChoice(licence: string) {
  if (!licence) return [];
  return [licence.includes(" ") ? { expression: licence } : { license: { id: licence } }];
}
