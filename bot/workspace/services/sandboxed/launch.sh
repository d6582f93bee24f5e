#!/bin/sh
# Runs a command beside the project's servers, on the sandbox's own loopback.
#
#   launch.sh initialise NUMBER    Make one server's empty data.
#   launch.sh migrate COMMAND...   Start from the empty data, and keep what the command leaves.
#   launch.sh run COMMAND...       Start from the kept data, and keep nothing.
#
# The functions are subshells, so that none of their variables reaches the command.

# Calls a function of a server's recipe in its data folder, with none of the tests' variables.
call() {
    cd "/tmp/.servers/$1/data" &&
        exec env -i LANG=C.UTF-8 /bin/sh -ec '. "$0"; export PATH; $1' "/work/recipes/$1.sh" "$2"
}

numbers() (
    for archive in /work/servers/*.empty.tar; do
        [ ! -f "$archive" ] || basename "$archive" .empty.tar
    done
)

is_running() {
    kill -0 "$(cat "/tmp/.servers/$1/pid")" 2>/dev/null
}

complain() (
    tail -n 20 "/tmp/.servers/$1/log"
    . "/work/recipes/$1.sh"
    echo "Verdict: $title $2."
    exit 125
)

initialise() (
    mkdir -p /work/servers/bin "/tmp/.servers/$1/data"
    (call "$1" initialise) || exit
    tar -cf "/work/servers/$1.empty.tar" -C "/tmp/.servers/$1/data" . || exit
    start empty || { rm "/work/servers/$1.empty.tar"; exit 125; }
    . "/work/recipes/$1.sh"
    for client in $clients; do
        [ ! -x "$client" ] || ln -sf "$client" /work/servers/bin/
    done
)

start() (
    for number in $(numbers); do
        live=/tmp/.servers/$number
        archive=/work/servers/$number.$1.tar
        [ -f "$archive" ] || archive=/work/servers/$number.empty.tar
        mkdir -p "$live/data"
        : >"$live/log"
        (tar -xmf "$archive" -C "$live/data" && call "$number" serve) >>"$live/log" 2>&1 &
        echo $! >"$live/pid"
    done
    for number in $(numbers); do
        tries=3000
        until grep -Eqi 'ready (to accept|for) connections' "/tmp/.servers/$number/log"; do
            tries=$((tries - 1))
            is_running "$number" && [ $tries -gt 0 ] || complain "$number" "did not start" || exit
            sleep 0.02
        done
    done
)

check() (
    for number in $(numbers); do
        is_running "$number" || complain "$number" "stopped during the run" || exit
    done
)

keep() (
    for number in $(numbers); do
        . "/work/recipes/$number.sh"
        kill -s "$signal" "$(cat "/tmp/.servers/$number/pid")"
        while is_running "$number"; do sleep 0.02; done
        tar -cf "/work/servers/$number.migrated.tar" -C "/tmp/.servers/$number/data" . || exit
    done
)

case $1 in
initialise) initialise "$2" ;;
migrate) shift && start empty && "$@" && check && keep ;;
run)
    shift
    start migrated || exit
    "$@"
    set -- $?
    check && exit "$1"
    ;;
esac
