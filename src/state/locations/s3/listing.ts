import pMap from "p-map";
import { objectNameOf, parseS3Address, type S3Address, s3Source } from "../../addresses/s3-address.js";
import { type Bucket, openBucket } from "./bucket.js";

export const lockSuffix = ".tflock";

/** Outside the default workspace, an object is named PREFIX/WORKSPACE/KEY, with the key from the backend's block. */
export async function workspaceObjects(bucket: Bucket, { workspacePrefix }: S3Address) {
  return (await bucket.list(workspacePrefix)).map((name) => {
    const [workspace = "", ...key] = name.slice(workspacePrefix.length).split("/");
    return { name, workspace, key: key.join("/") };
  });
}

/**
 * A state can have any name, so an object with an unusual one is judged by how it starts. One that cannot be read
 * counts as a state, so that the command reports it.
 */
async function mayBeState(bucket: Bucket, name: string): Promise<boolean> {
  if (name.endsWith(lockSuffix) || name.endsWith("/")) return false;
  if (/\.tf(state|plan)/.test(name)) return true;
  return bucket.get(name, "bytes=0-2047").then(
    (start) => /^\W*\{.*"(lineage|terraform_version|encrypted_data)"\s*:/s.test(start?.bytes.toString() ?? ""),
    () => true,
  );
}

async function namesBelow(bucket: Bucket, address: S3Address, workspace: string | undefined): Promise<string[]> {
  const direct = await bucket.list(objectNameOf({ ...address, workspace }));
  if (workspace === "default" && address.key === "") {
    // A listing of the whole bucket includes the objects of the other workspaces.
    return direct.filter((name) => !name.startsWith(address.workspacePrefix || "/"));
  }
  if (workspace) return direct;
  const others = (await workspaceObjects(bucket, address)).filter(({ key }) => key.startsWith(address.key));
  return [...new Set([...direct, ...others.map(({ name }) => name)])];
}

/** The source's key is a prefix of the keys that are listed. Unless a workspace is given, all are covered. */
export async function listStates(source: string, workspace: string | undefined, variables: NodeJS.ProcessEnv) {
  const address = parseS3Address(source);
  const bucket = await openBucket(address, variables);
  try {
    const names = await namesBelow(bucket, address, workspace);
    const verdicts = await pMap(names, (name) => mayBeState(bucket, name), { concurrency: 16 });
    return names.filter((_, index) => verdicts[index]).map((name) => s3Source(address, name));
  } finally {
    bucket.close();
  }
}
