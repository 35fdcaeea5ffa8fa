#!/usr/bin/env bash
# MySQL 8, Trino and dbt for the tests of the SQL, each in its own folder of $RULEKIT_TOOLS.
set -euo pipefail

from_conda_forge() { # the folder, a file that shows it is there, and the packages
    local folder=$RULEKIT_TOOLS/$1 proof=$2
    shift 2
    [ -e "$folder/$proof" ] && return
    command -v micromamba >/dev/null || {
        echo "Installing $* needs micromamba on PATH." >&2
        exit 1
    }
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
}

from_conda_forge mysql bin/mysqld 'mysql-server=8.*'
from_conda_forge trino opt/trino-server/lib trino-server

# dbt pins its own versions of common packages. Releases from 1.11 on download more while they build.
if [ ! -x "$RULEKIT_TOOLS/dbt/bin/dbt" ]; then
    python -m venv --clear "$RULEKIT_TOOLS/dbt"
    "$RULEKIT_TOOLS/dbt/bin/python" -m pip install --quiet --disable-pip-version-check \
        'dbt-core<1.11' 'dbt-duckdb<1.11'
fi
