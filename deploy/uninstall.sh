#!/bin/sh
# Removes shaftwatch. Its configuration, data and user stay, unless --purge is given.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
if [ "$(id -u)" != 0 ] || { [ $# != 0 ] && [ "$*" != --purge ]; }; then
    echo "Usage: sudo sh $0 [--purge]" >&2
    exit 2
fi

cd /etc/systemd/system
for unit in shaftwatch-update.timer shaftwatch-update.service shaftwatch.service; do
    [ -e $unit ] || continue
    [ ! -d /run/systemd/system ] || systemctl stop $unit
    systemctl --quiet disable $unit
    rm $unit
done
rm -f /usr/local/bin/shaftwatch
rm -rf /opt/shaftwatch

if [ $# = 0 ]; then
    echo "shaftwatch is removed. /etc/shaftwatch, /var/lib/shaftwatch and the user shaftwatch are kept."
else
    rm -rf /etc/shaftwatch /var/lib/shaftwatch shaftwatch.service.d shaftwatch-update.*.d
    ! getent passwd shaftwatch >/dev/null || userdel shaftwatch
    ! getent group shaftwatch >/dev/null || groupdel shaftwatch
    echo "shaftwatch is removed, with its configuration, data and user."
fi
[ ! -d /run/systemd/system ] || systemctl daemon-reload
