import { ref, TerraformDataSource, type TerraformResource, Token } from "cdktf";

export type ActionEvent = "before_create" | "after_create" | "before_update" | "after_update";

// An override replaces the one before it, so each must repeat the resource's earlier triggers.
const triggersByResource = new WeakMap<TerraformResource, object[]>();

/**
 * Only Terraform knows `action` blocks. The CDK has no such element, so an action is written like a data source, with
 * its arguments inside `config`.
 */
export abstract class Action extends TerraformDataSource {
  override get fqn(): string {
    return Token.asString(ref(this.address, this.cdktfStack));
  }

  /** Terraform will run this action at each of the given events of `resource`. */
  triggerOn(resource: TerraformResource, events: ActionEvent[]): void {
    const triggers = [...(triggersByResource.get(resource) ?? []), { events, actions: [this.address] }];
    triggersByResource.set(resource, triggers);
    resource.addOverride("lifecycle.action_trigger", triggers);
  }

  override toTerraform(): object {
    const { terraformResourceType: type, friendlyUniqueId: name } = this;
    const { provider, count, for_each, ...config } = super.toTerraform().data[type][name];
    return { action: { [type]: { [name]: { provider, count, for_each, config } } } };
  }

  // The inherited method would write a data source.
  override toHclTerraform(): never {
    throw new Error(
      `${this.node.path} is an action, which the CDK cannot write as HCL. ` +
        "Synthesise JSON: leave out --hcl, and unset SYNTH_HCL_OUTPUT.",
    );
  }

  private get address(): string {
    return `action.${this.terraformResourceType}.${this.friendlyUniqueId}`;
  }
}
