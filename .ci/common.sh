# shellcheck shell=bash
# Sourced by the steps. Leaves them in the project's root.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
export XDG_CACHE_HOME=$PWD/build/cache GALLIVM_PERF=nopt # as in tests/run

# For what the steps download. Not under build, where GStreamer would try each library as a plugin.
export DOWNLOADS=$PWD/build-downloads

# install_venv FOLDER REQUIREMENTS
install_venv() {
    [ -x "$1/bin/pip" ] || /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
}

# install_conda PREFIX PACKAGE...
install_conda() {
    if ! command -v micromamba >/dev/null; then
        echo "This step installs ${*:2} with micromamba, which is not on the PATH." >&2
        return 1
    fi
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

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

# A repository of the last commit's files, also where this checkout is shallow or another user's.
clone_project() {
    git init --quiet --initial-branch main "$1"
    git -c safe.directory="$PWD" archive HEAD | tar -x --no-same-owner -C "$1"
    git -C "$1" add --all --force
    git -C "$1" -c user.name=ci -c user.email=ci@example.invalid commit --quiet --message snapshot
}
