#!/usr/bin/env bash
# Usage: package.sh BINARY FOLDER
# Writes a release archive for this machine's platform into FOLDER, with its checksum.
set -euo pipefail

binary=${1:?usage: package.sh BINARY FOLDER}
folder=${2:?usage: package.sh BINARY FOLDER}
root=$(dirname "$0")/..
version=$("$binary" --version)
name=${version// /-}-$(rustc --print host-tuple)

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
contents=$staging/$name
mkdir -p "$folder" "$contents/completions"

install -m 755 "$binary" "$contents/reviewfleet"
cp -R "$root"/{README.md,CHANGELOG.md,CONTRIBUTING.md,docs,schemas} "$contents"
python3 "$root/scripts/notices.py" >"$contents/THIRD-PARTY-NOTICES.txt"
"$binary" completions bash >"$contents/completions/reviewfleet.bash"
"$binary" completions zsh >"$contents/completions/_reviewfleet"
"$binary" completions fish >"$contents/completions/reviewfleet.fish"

# Without an owner, root would unpack files that belong to whoever has the builder's user id.
tar -czf "$folder/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$staging" "$name"
# macOS has only shasum, and a small Linux only sha256sum.
(cd "$folder" && { sha256sum "$name.tar.gz" 2>/dev/null || shasum -a 256 "$name.tar.gz"; } >"$name.tar.gz.sha256")
echo "$folder/$name.tar.gz"
