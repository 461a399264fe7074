# METABEGIN
# X-Env-Layer-Name: edgevision
# X-Env-Layer-Version: 1.0.0
# X-Env-Layer-Category: app
# X-Env-Layer-Desc: An edgevision classroom unit on Debian Trixie, with a read-only root, no
#  password, and its settings on the boot partition.
# X-Env-Layer-Requires: debian-trixie-arm64-multi,
#  rpi-debian-trixie,
#  rpi-essential-base,
#  systemd-min,
#  systemd-timesyncd,
#  network-manager,
#  wireless-regulatory
#
# X-Env-VarPrefix: edgevision
#
# X-Env-Var-source: ${DIRECTORY}/../../..
# X-Env-Var-source-Desc: The edgevision checkout. Its last commit is installed.
# X-Env-Var-source-Required: n
# X-Env-Var-source-Valid: dir
# X-Env-Var-source-Set: y
# METAEND
---
mmdebstrap:
  packages:
    - firmware-brcm80211
    - python3-picamera2
  customize-hooks:
    - |-
      set -eu
      mkdir "$1/var/tmp/edgevision"
      git -c safe.directory='*' -C "$IGconf_edgevision_source" archive HEAD | tar -x -C "$1/var/tmp/edgevision"
      chroot "$1" /var/tmp/edgevision/firmware/install.sh --image
      rm -r "$1/var/tmp/edgevision"
