import { configFromWire } from "./convert.js";
import { find, type Router } from "./router.js";

/** Only Terraform makes these calls, because OpenTofu has no actions. */
export function serveActions<Session>(router: Router<Session>): void {
  const { core } = router;
  const { actions } = core.provider;

  router.on("ValidateActionConfig", ({ typeName, config }, { report }) => {
    const action = find(actions, typeName);
    core.validate(action, configFromWire(action, config), report);
    return {};
  });

  router.on("PlanAction", ({ actionType, config }, call) => {
    const action = find(actions, actionType);
    core.planAction(action, configFromWire(action, config), call);
    return {};
  });

  router.onStream("InvokeAction", async ({ actionType, config }, send) => {
    const { diagnostics } = await router.run("InvokeAction", (call) => {
      const action = find(actions, actionType);
      const show = (message: string) => send({ progress: { message } });
      return core.invokeAction(action, configFromWire(action, config), show, call);
    });
    send({ completed: { diagnostics } });
  });
}
