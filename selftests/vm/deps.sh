#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Install whichever of the named packages are missing: by default, of those in packages.txt.
set -eu

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

if ! command -v dpkg-query > /dev/null; then
	echo "This installs packages with apt, so it needs Debian 12 or 13." >&2
	exit 1
fi

# A package that a later release has renamed provides its old name.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
	sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', ' '\n')
wanted=${*:-$(sed 's/#.*//' "$(dirname "$0")/packages.txt")}
missing=$(echo "$wanted" | xargs -n 1 | grep -vxF "$installed" | xargs)
[ -n "$missing" ] || exit 0

echo "Installing $missing" >&2
as_root apt-get -qq update >&2
# shellcheck disable=SC2086 # one argument a package
as_root env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq install --no-install-recommends $missing >&2
