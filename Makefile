BIN := node_modules/.bin
RUN := node --import=tsx
DEPENDENCIES := node_modules/.package-lock.json

.PHONY: help demo test test-large bench lint format build generate release tools clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: build ## Rotate a secret with real tofu against the dev server
	@$(RUN) scripts/tools.ts tofu
	@$(RUN) scripts/demo.ts

test: $(DEPENDENCIES) ## Lint, check types and run all tests (some: ONLY=test/provider/readers/reading.test.ts)
	@$(MAKE) --no-print-directory --jobs=2 lint tools
	@$(RUN) scripts/test.ts $(ONLY)

test-large: build tools ## Run the bridge with eleven providers, and with aws against moto (needs 8 GB of disk)
	@$(RUN) scripts/tools.ts moto $(addsuffix -provider,aws azurerm google grafana helm keycloak kubernetes restapi)
	@$(RUN) scripts/test.ts --config test/bridge/large/ava.config.js

bench: build ## Compare with hashicorp/vault on a real Vault (some: ONLY=secret; the executable: RELEASE_NODE=PATH)
	@$(RUN) scripts/tools.ts tofu terraform vault vault-provider lts-node postgresql weed
	@$(RUN) bench/run.ts '$(value ONLY)'

lint: build ## Run Biome on all code and tsc on the source
	@$(BIN)/biome ci --error-on-warnings .
	@$(BIN)/tsc --incremental --tsBuildInfoFile node_modules/.cache/tsc.json

format: $(DEPENDENCIES) ## Apply Biome's formatting and safe fixes
	@$(BIN)/biome check --write .

build: $(DEPENDENCIES) ## Bundle the plugin and the CLI into dist/
	@$(RUN) scripts/build.ts

generate: build ## Rewrite schemas/ and the reference pages from the schema and the commands
	@$(RUN) scripts/generate.ts

release: build ## Build this platform's archives, checksums and mirror into release/ (signed: GPG_KEY=ID)
	@$(RUN) scripts/release.ts $(if $(GPG_KEY),--sign "$(GPG_KEY)") $(if $(SOURCE),--source "$(SOURCE)")

tools: $(DEPENDENCIES) ## Find or install the real tools that the tests run
	@$(RUN) scripts/tools.ts

clean: ## Remove everything that was built or downloaded
	rm -rf compiled dist release node_modules .tools src/framework/tfplugin6/generated src/cdktf/generated

$(DEPENDENCIES): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --cache .tools/npm-cache
