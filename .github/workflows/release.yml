name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # Also builds the archives for Linux, macOS and Windows, so what is published is what was tested.
  test:
    uses: ./.github/workflows/test.yml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version-file: .github/node-version
      - name: Check that the tag names the package's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: npm ci --ignore-scripts --no-audit --no-fund
      - uses: actions/download-artifact@v4
        with:
          pattern: archives-*
          merge-multiple: true
          path: release
      - name: Assemble, and sign if there is a key
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
        run: |
          options=()
          if [ -n "$GPG_PRIVATE_KEY" ]; then
            gpg --batch --import <<<"$GPG_PRIVATE_KEY"
            options=(--sign "$(gpg --list-secret-keys --with-colons | awk -F: '$1 == "fpr" { print $10; exit }')")
          fi
          env -u GPG_PRIVATE_KEY npx tsx scripts/release.ts assemble "${options[@]}"
          tar -cf release/network-mirror.tar -C release/mirror .
          rm -r release/mirror
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes release/*
