// The bundles hold this file in place of an optional native addon, which a library loads inside a try block.
throw new Error("Native addons are not bundled.");
