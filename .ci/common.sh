# shellcheck shell=bash
# Sourced by the steps. Leaves them in the project's root.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

# The project's files that match git's patterns, whoever owns the checkout.
project_files() {
    git -c safe.directory="$PWD" ls-files --cached --others --exclude-standard -- "$@"
}

# The scripts whose first line names an interpreter that matches the pattern.
scripts_for() {
    local file line
    project_files . | while read -r file; do
        if [[ -f $file ]] && read -r -n 100 line <"$file" && [[ $line =~ ^#!.*$1 ]]; then
            echo "$file"
        fi
    done
}
