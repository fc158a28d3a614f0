#!/bin/sh
# Prints the path of a Node that runs all of keelson: KEELSON_NODE, the one on the PATH, or one from conda-forge.
set -eu
# Under `bun --bun`, the `node` on the PATH is Bun.
suits() { "$1" -e 'process.exit(!process.versions.bun && "isTransaction" in new (require("node:sqlite").DatabaseSync)(":memory:") ? 0 : 1)' 2>/dev/null; }

if [ -n "${KEELSON_NODE:-}" ]; then
  suits "$KEELSON_NODE" || { echo "KEELSON_NODE is not Node 22.16, or 24 or later: $KEELSON_NODE" >&2; exit 1; }
  command -v "$KEELSON_NODE"
elif suits node; then
  command -v node
else
  home=${XDG_CACHE_HOME:-$HOME/.cache}/keelson-node
  if ! suits "$home/bin/node"; then
    command -v micromamba >/dev/null || { echo "Install Node 24 or micromamba, or set KEELSON_NODE." >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$home" --override-channels --channel conda-forge nodejs=24 >&2
  fi
  echo "$home/bin/node"
fi
