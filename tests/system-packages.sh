#!/bin/sh
# Installs the programs that the tests run, on Debian or Ubuntu. Does nothing where they are present.
#
#   tests/system-packages.sh [PROGRAM=PACKAGE...]    further programs, each with its Debian package
set -eu

MEDIAMTX_VERSION=1.15.3
NEEDED="
chromium=chromium curl=curl debootstrap=debootstrap ffmpeg=ffmpeg mkfs.ext4=e2fsprogs
mosquitto=mosquitto mosquitto_pub=mosquitto-clients openssl=openssl sfdisk=fdisk
shellcheck=shellcheck ssh-keygen=openssh-client systemd-analyze=systemd
"
tools=$(cd "$(dirname "$0")/.." && pwd)/build/tools
PATH=$PATH:/usr/sbin:/sbin:$tools/bin

have() { command -v "$1" >/dev/null; }

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        echo "$0: there is no sudo. Ask an administrator for: apt-get install$packages" >&2
        exit 1
    fi
}

packages=
for pair in $NEEDED "$@"; do
    have "${pair%%=*}" || packages="$packages ${pair#*=}"
done
if [ -n "$packages" ]; then
    have apt-get || { echo "$0: install this system's versions of:$packages" >&2; exit 1; }
    # One unreachable third-party source fails the update, though the lists we need are fine.
    as_root apt-get update -qq || [ "$?" = 100 ]
    # shellcheck disable=SC2086 # one word a package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 ca-certificates $packages
fi

# Debian does not package the RTSP server.
if ! have mediamtx; then
    mkdir -p "$tools/bin"
    if have micromamba && micromamba create -y -q -p "$tools/mediamtx" -c conda-forge mediamtx; then
        ln -sf ../mediamtx/bin/mediamtx "$tools/bin/mediamtx"
    else
        archive=mediamtx_v${MEDIAMTX_VERSION}_linux_$(dpkg --print-architecture).tar.gz
        curl -fsSL -o "$tools/$archive" \
            "https://github.com/bluenviron/mediamtx/releases/download/v$MEDIAMTX_VERSION/$archive"
        tar -xzf "$tools/$archive" -C "$tools/bin" mediamtx
    fi
fi
