// Hosts expect these names. `install` and the release archives share them, so that both hash alike.
import manifest from "../../../package.json" with { type: "json" };

const goNames: Record<string, string> = { win32: "windows", x64: "amd64", ia32: "386" };

export const { version } = manifest;
export const platform = [process.platform, process.arch].map((name) => goNames[name] ?? name).join("_");
export const executableSuffix = process.platform === "win32" ? ".exe" : "";
export const pluginName = "terraform-provider-credhub";
export const pluginFile = `${pluginName}_v${version}${executableSuffix}`;

/** These files lie beside the executable in an archive, and inside it as assets. */
export const accompanyingFiles = {
  licence: "LICENSE.txt",
  thirdPartyLicences: "THIRD-PARTY-LICENSES.txt",
  sbom: "sbom.cdx.json",
};
