#!/bin/sh
# Runs its arguments in a new network namespace that has only loopback.
[ "$(id -u)" = 0 ] || as_root=--map-root-user
exec unshare --net ${as_root:-} sh -ec 'ip link set lo up; exec "$0" "$@"' "$@"
