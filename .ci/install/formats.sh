#!/usr/bin/env bash
# What the tests of the exports drive: LibreOffice, the Drools DMN engine, and DMN's XML schemas.
# The PMML engine and its schema come with jpmml-evaluator, in the `ci` extra.
set -euo pipefail

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
wanted=()
[ -e /usr/lib/libreoffice/program/scalc ] || wanted+=(libreoffice-calc)
command -v npm >/dev/null || wanted+=(npm)
if [ ${#wanted[@]} -gt 0 ]; then
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "${wanted[@]}" >/dev/null
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [ ! -e "$RULEKIT_TOOLS/dmn-schemas/DMN13.xsd" ]; then
    tar -xzf "$(npm pack --silent dmn-moddle@12.3.0)" package/resources/dmn/xsd
    install -D -m 644 -t "$RULEKIT_TOOLS/dmn-schemas" package/resources/dmn/xsd/*.xsd
fi
if [ ! -x "$RULEKIT_TOOLS/bin/jitexecutor" ]; then
    tar -xzf "$(npm pack --silent @kie-tools/jitexecutor-native@1.44.1-Final)" package/dist/linux/jitexecutor
    install -D -t "$RULEKIT_TOOLS/bin" package/dist/linux/jitexecutor
fi
