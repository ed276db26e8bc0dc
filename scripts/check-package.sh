#!/usr/bin/env bash
# Installs the package outside the checkout, from `npm pack` and from the last commit by git URL, and uses it as a user would.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
  echo "== Installing $2"
  cp -r "$checkout/test/fixtures/consumer" "$scratch/$1"
  cd "$scratch/$1"
  npm install --no-audit --no-fund "$2"
  node --test command.spec.mjs
  node --test node.spec.mjs
}

check git "git+file://$checkout"

cd "$checkout"
check packed "$scratch/$(npm pack --silent --pack-destination "$scratch" | tail -n 1)"
npm install --no-audit --no-fund jest vitest vite typescript
npx --no -- tsc --noEmit --strict --target es2022 --module nodenext types.mts types.cts
npx --no -- jest jest.spec.cjs
npx --no -- vitest run vitest.spec.mjs
