#!/usr/bin/env bash
# Firefox and its driver, for the report's tests. Chromium comes with the other Debian packages.
set -euo pipefail

if ! command -v firefox-esr >/dev/null; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends firefox-esr
fi

# Debian has no package of the driver.
if ! command -v geckodriver >/dev/null; then
    micromamba create --yes --quiet --prefix "$RULEKIT_TOOLS/gecko" --channel conda-forge geckodriver
    ln -sf "$RULEKIT_TOOLS/gecko/bin/geckodriver" "$RULEKIT_TOOLS/bin/geckodriver"
fi
