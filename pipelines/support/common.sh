# SPDX-License-Identifier: LGPL-2.1-or-later
# What the scripts in pipelines/ share. Sourcing it defines `root`, `bundled_model` and the functions.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=${root%/pipelines/support}
build=${NN_BUILD_DIR:-$root/build}
bundled_model=$root/data/qr-detector.onnx

# Copies its input without the users, passwords, queries and fragments of URIs, which end at a space
# unless the argument gives another pattern for their characters. It outlasts Ctrl-C.
hide_secrets() (
    local any=${1:-'(\\ |[^ ])'}
    trap '' INT
    LC_ALL=C exec sed -uE -e '/: http-headers, /d' -e "s,://$any*[?#]$any*@$any*,://...,g" \
        -e "s,://$any*@,://...@,g" -e "s,(://[^ ?#]*)[?#]$any*,\\1?...,g"
)

has_secrets() {
    [[ $1 == *://*[@?#]* && $1 != *file:///* ]]
}

# Runs a command, and hides secrets in its output if its arguments have any. GStreamer's sources
# quote their URIs in errors and messages.
run_discreetly() {
    local word
    for word; do
        if has_secrets "$word"; then
            { "$@" 2>&1 >&3 | hide_secrets >&2; } 3>&1 | hide_secrets
            return
        fi
    done
    "$@"
}

fail() {
    echo "${0##*/}: $*" | hide_secrets >&2
    exit 1
}

# prepare MIN MAX ARGUMENT...: prints the script's opening comment unless there are MIN to MAX
# arguments. Then installs and builds what is missing, unless NN_BUILD_DIR names a finished build.
prepare() {
    local count=$(($# - 2)) help='2,/^[^#]/s/^# \?//p'
    if [[ ${3:-} == -h || ${3:-} == --help ]]; then
        sed -n "$help" "$0"
        exit 0
    elif ((count < $1 || count > $2)); then
        sed -n "$help" "$0" >&2
        exit 2
    fi
    [[ -v NN_BUILD_DIR ]] || "$root/scripts/setup"
    export GST_PLUGIN_PATH=$build/gst/nnfilter${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
}

# Sets `source` to the elements that read a camera, a URI or a file.
read_from() {
    source_name=$1
    [[ $1 == *://* || -e $1 ]] || fail "there is no file or camera $1"
    if [[ $1 == *://* ]]; then
        source=(uridecodebin "uri=$1")
    elif [[ -c $1 ]]; then
        source=(v4l2src "device=$1")
    else
        source=(filesrc "location=$1" ! decodebin)
    fi
    # Both do nothing unless the format is a rare one, or a phone was held upright.
    source+=(! videoconvert ! videoflip video-direction=auto)
}

# Sets `sink` to the elements that write a file, or with no name, show a window.
write_to() {
    [[ ! $1 -ef ${source_name:-} ]] || fail "the input $1 would be overwritten by the output"
    case ${1,,} in
    '') sink=(glimagesink) ;;
    *.png) sink=(videoconvert ! pngenc snapshot=true ! filesink "location=$1") ;;
    *.webm)
        sink=(queue ! videoconvert ! vp8enc deadline=1 cpu-used=8 max-quantizer=20
            ! webmmux ! filesink "location=$1")
        ;;
    *) fail "cannot write $1: the name must end in .webm or .png" ;;
    esac
}

# Prints a gst-launch line that can be pasted into a shell, but for secrets, and runs it. Ctrl-C
# finishes the files.
launch() {
    local word value words=() line="GST_PLUGIN_PATH=${GST_PLUGIN_PATH@Q} gst-launch-1.0"
    for word in -e "$@"; do
        # gst-launch reads quotes and backslashes itself.
        if [[ $word == *=*[\"\\]* ]]; then
            value=${word#*=}
            value=${value//\\/\\\\}
            word=${word%%=*}=\"${value//\"/\\\"}\"
        fi
        words+=("$word")
        ! has_secrets "$word" || word=$(hide_secrets . <<<"$word")
        [[ $word =~ ^[[:alnum:]_./:=,+-]+$ || $word == '!' ]] || word=${word@Q}
        line+=" $word"
    done
    echo "$line" >&2
    run_discreetly gst-launch-1.0 "${words[@]}"
}
