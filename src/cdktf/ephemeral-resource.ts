import { type IResolvable, ref, TerraformDataSource, Token } from "cdktf";

/**
 * An `ephemeral` block is read anew in each plan and apply, and is saved in neither. The CDK has no such element, so
 * the block is written like a data source, with only another keyword and address.
 */
export abstract class EphemeralResource extends TerraformDataSource {
  override get fqn(): string {
    return Token.asString(this.reference(""));
  }

  override interpolationForAttribute(attribute: string): IResolvable {
    return this.reference(`${this.forEach ? ".*" : ""}.${attribute}`);
  }

  override toTerraform(): object {
    return { ephemeral: super.toTerraform().data };
  }

  // The inherited method would write a data source, whose result is saved.
  override toHclTerraform(): never {
    throw new Error(
      `${this.node.path} is an ephemeral resource, which the CDK cannot write as HCL. Synthesise JSON: leave out --hcl, and unset SYNTH_HCL_OUTPUT.`,
    );
  }

  private reference(suffix: string): IResolvable {
    return ref(`ephemeral.${this.terraformResourceType}.${this.friendlyUniqueId}${suffix}`, this.cdktfStack);
  }
}
