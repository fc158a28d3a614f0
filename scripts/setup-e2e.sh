#!/bin/sh
# Installs, from Debian's packages, whichever programs `npm run test:e2e` lacks.
set -eu
missing=
need() { command -v "$1" >/dev/null || missing="$missing $2"; }
need chromium chromium
need tmux tmux
need ip iproute2
[ -z "$missing" ] || {
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -q
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends $missing
}
