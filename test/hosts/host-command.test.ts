import { win32 } from "node:path";
import test from "ava";
import { isHostProgram, isTerragrunt, readHostCommand } from "../../src/hosts/host-command.js";

const read = (line, env = {}) => readHostCommand(["terraform", ...line.split(" ")], process.cwd(), env);

test("the last -out names the saved plan, from the command line or a variable", (t) => {
  const cases = [
    ["plan -out=a", {}, "a"],
    ["-chdir=x plan --out b -lock=false", {}, "x/b"],
    ["plan", { TF_CLI_ARGS: "-out=a", TF_CLI_ARGS_plan: `-var 'x=-out=no' -out="b \\"c"\\ d` }, 'b "c d'],
    ["plan -out=c", { TF_CLI_ARGS_plan: "-out=b" }, "c"],
    ["plan -generate-config-out=a.tf", {}, undefined],
    ["apply", { TF_CLI_ARGS_plan: "-out=b" }, undefined],
  ];
  for (const [line, env, plan] of cases) t.is(read(line, env).savedPlan, plan, line);
});

test("a subcommand that is not known counts as one that uses the state", (t) => {
  const kindOf = (line) => {
    const { usesState, changesState } = read(line);
    return changesState ? "changes" : usesState ? "reads" : "none";
  };
  const lines = {
    changes: ["apply", "-chdir=x destroy", "state rm a.b", "state remove a.b", "state move a.b a.c"],
    reads: ["plan", "state list", "providers schema -json", "brand-new"],
    none: ["-version", "fmt -check", "apply -help", "init -backend=false"],
  };
  for (const [kind, list] of Object.entries(lines)) for (const line of list) t.is(kindOf(line), kind, line);
});

test("a move into another file is known by either of its names", (t) => {
  for (const name of ["mv", "move"]) t.true(read(`state ${name} -state-out=other a.b a.b`).movesStateOut);
  t.false(read("state move a.b a.c").movesStateOut);
});

test("on Windows, a path with a drive letter is absolute, and a program is known by its last part", (t) => {
  const command = ["C:\\bin\\Terraform.exe", "-chdir=infra", "plan", "-out=D:\\plans\\a"];

  t.like(readHostCommand(command, "C:\\work", {}, win32), { savedPlan: "D:\\plans\\a", folder: "C:\\work\\infra" });
  t.true(isHostProgram(command[0]) && isTerragrunt("C:\\bin\\terragrunt.exe"));
  t.false(isHostProgram("C:\\terraform\\deploy.cmd"));
});
