#!/bin/sh
# Usage: chromedriver.sh PORT
# Runs a private chromedriver on loopback, with its files in the current folder. Tests and benchmarks both use it.
# To stop its browsers too, end its whole process group. CHROMEDRIVER names another program than the installed one.
set -eu
umask 077

port=${1:?usage: chromedriver.sh PORT}
driver=$(command -v "${CHROMEDRIVER:-chromedriver}") || {
  echo "error: ${CHROMEDRIVER:-chromedriver} is missing; \`make test\` installs it, or name another in CHROMEDRIVER" >&2
  exit 1
}

# A browser that is killed leaves its profile behind.
export HOME="$PWD" TMPDIR="${TMPDIR:-$PWD}"
exec "$driver" "--port=$port"
