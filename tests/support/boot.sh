#!/bin/sh
# Boots systemd on a throw-away overlay of this machine's root. gateway.py runs it as PID 1 of new namespaces.
set -eu
[ $$ = 1 ] || { echo "This runs only as PID 1 of new namespaces." >&2; exit 2; }
scratch=$1
root=$scratch/root

mount -t tmpfs tmpfs "$scratch"
mkdir "$root" "$scratch/upper" "$scratch/work"
mount -t overlay overlay -o "lowerdir=/,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
cd "$root"

# The kernel's settings are shared with the host, so they are read-only here.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup

# None of the host's devices, units or generators.
for folder in dev run tmp etc/systemd usr/lib/systemd/system usr/lib/systemd/system-generators; do
    mkdir -p $folder
    mount -t tmpfs -o mode=755 tmpfs $folder
done
chmod 1777 tmp
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom dev
mkdir dev/pts dev/shm etc/systemd/system
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

units=usr/lib/systemd/system
cp /lib/systemd/system/systemd-journald.service /lib/systemd/system/systemd-journald.socket $units
for target in basic timers shutdown; do
    echo "[Unit]" >$units/$target.target
done
printf '[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\n' >$units/sysinit.target
printf '[Unit]\nWants=sysinit.target timers.target\n' >$units/multi-user.target
printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf

mkdir .host
pivot_root . .host
umount --lazy /.host

# From here on, no path leads to the host.
rm -rf /opt/shaftwatch /etc/shaftwatch /var/lib/shaftwatch
systemd-id128 new >/etc/machine-id
exec env -i container=test setpriv --bounding-set=-sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-audit_control \
    /lib/systemd/systemd --unit=multi-user.target --log-target=journal
