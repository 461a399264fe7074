#!/bin/sh
# Turns stock Raspberry Pi OS or JetPack into an edgevision unit. Safe to run again.
#
#   sudo firmware/install.sh            on the unit; then reboot
#   firmware/install.sh --image         in the chroot of an image that is being built
set -eu
umask 022
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export DEBIAN_FRONTEND=noninteractive
project=$(cd "$(dirname "$0")/.." && pwd)
lib=/usr/local/lib/edgevision

fail() { echo "install.sh: $*" >&2; exit 1; }
is_jetson() { [ -f /etc/nv_tegra_release ]; }

has_ssh_key() {
    for keys in "$boot/edgevision" /home/*/.ssh; do
        grep -qsE '(ssh|ecdsa)-[^ ]+ AAAA' "$keys/authorized_keys" && return
    done
    return 1
}

check() {
    [ "$(id -u)" = 0 ] || fail "run this with sudo"
    [ "$(findmnt -no FSTYPE /)" != overlay ] || $image ||
        fail "the root is read-only already; see 'System updates' in docs/operations.md"
    if is_jetson; then boot=/boot/efi; else boot=/boot/firmware; fi
    [ -d $boot ] || fail "there is no $boot: this needs Pi OS Bookworm or later, or JetPack 6"
    $image || has_ssh_key || fail "SSH passwords are about to be turned off, and no key is" \
        "installed: put yours in $boot/edgevision/authorized_keys"
}

install_packages() {
    apt-get update -qq
    set -- ca-certificates e2fsprogs fdisk g++ iw network-manager openssh-server openssl \
        python3-dev python3-venv rfkill sudo systemd-timesyncd tzdata wpasupplicant
    if is_jetson; then
        set -- "$@" gstreamer1.0-tools
    else
        set -- "$@" busybox cryptsetup initramfs-tools overlayroot # its hook needs cryptsetup
    fi
    if apt-cache show python3-picamera2 >/dev/null 2>&1; then
        set -- "$@" python3-picamera2
    fi
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

install_files() {
    cp -R --no-preserve=mode,ownership "$project/firmware/rootfs/." /
    (cd "$project/firmware/rootfs" && grep -rl '^#!/bin/sh' .) | (cd / && xargs chmod 755)
    chmod 440 /etc/sudoers.d/edgevision
    mkdir -p /persist /var/lib/edgevision "$boot/edgevision"
    ln -sfnT /persist/config /etc/edgevision
    ln -sfnT "$boot/edgevision" $lib/boot
}

add_users() {
    id edgevision >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /var/lib/edgevision --shell /usr/sbin/nologin edgevision
    # No password matches *, and unlike ! it does not bar logging in by key.
    id maintainer >/dev/null 2>&1 ||
        useradd --create-home --shell /bin/bash --password '*' maintainer
    install -d -o maintainer -m 700 /home/maintainer/.ssh
    ln -sfn /persist/authorized_keys /home/maintainer/.ssh/authorized_keys
}

install_release() {
    # A copy, so that the build leaves nothing of root's in the checkout, and takes nothing stale.
    copy=$(mktemp -d -p /var/tmp)
    trap 'rm -rf "$copy"' EXIT
    tar -c -C "$project" --exclude=./.venv --exclude=./.git --exclude=./build --exclude=__pycache__ \
        --exclude='*.so' --exclude='*.egg-info' . | tar -x -C "$copy" --no-same-owner
    digest=$(cd "$copy" && find . -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
    [ "$digest" != "$(cat /opt/edgevision/source-digest 2>/dev/null)" ] || return 0
    echo "Building edgevision."
    rm -rf /opt/edgevision
    $lib/build-release "$copy" /opt/edgevision
    echo "$digest" >/opt/edgevision/source-digest
    rm -f /persist/releases/current # or an earlier upgrade would hide this release
}

install_services() {
    for unit in edgevision.service edgevision-boot.service persist.mount var-lib-edgevision.mount; do
        install -m 644 "$project/systemd/$unit" /etc/systemd/system
    done
    if is_jetson; then
        install -D -m 644 -t /etc/systemd/system/edgevision.service.d "$project/systemd/jetson.conf"
    fi
    systemctl --quiet enable edgevision edgevision-boot NetworkManager ssh systemd-timesyncd
    # Swap would put frames on the card. Updates would fill the memory that stands in for the root.
    systemctl --quiet mask swap.target dphys-swapfile.service apt-daily.timer apt-daily-upgrade.timer
    if [ -d /etc/cloud ]; then touch /etc/cloud/cloud-init.disabled; fi
    install -d -m 700 /var/lib/NetworkManager
    printf '[main]\nWirelessEnabled=true\n' >/var/lib/NetworkManager/NetworkManager.state
}

make_root_read_only() {
    if is_jetson; then
        # JetPack's initrd is NVIDIA's own, and runs no script of ours.
        $image || blkid -L edgevision >/dev/null ||
            $lib/make-state-partition "/dev/$(lsblk -ndo PKNAME "$(findmnt -no SOURCE /)")" ||
            fail "make an ext4 partition of 4 GB labelled edgevision, on any disk, and run this again"
        nv_overlayfs_config --enable
    else
        # Without recurse=0, every other partition would forget its changes too.
        echo 'overlayroot="tmpfs:recurse=0"' >/etc/overlayroot.local.conf
        if [ -f $boot/config.txt ] && ! grep -q '^auto_initramfs=1' $boot/config.txt; then
            printf '\n[all]\nauto_initramfs=1\n' >>$boot/config.txt
        fi
        update-initramfs -u -k all
    fi
}

case "$*" in
"") image=false ;;
--image) image=true ;;
*) fail "the only option is --image" ;;
esac
check
install_packages
add_users
install_files
install_release
install_services
make_root_read_only
if $image; then rm -f /etc/ssh/ssh_host_*; fi # each unit makes its own
sync
echo "Installed. Put this unit's settings in $boot/edgevision and reboot."
echo "Keep the power on during that boot: it makes the state partition."
