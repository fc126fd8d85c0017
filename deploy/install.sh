#!/bin/sh
# Installs or upgrades shaftwatch, with no network: sudo sh THIS-FILE
# build_installer.py fills in the values below, and appends a tar archive of wheels, units and scripts.
set -eu
RELEASE='@RELEASE@'
ARCH='@ARCH@'
PYTHONS='@PYTHONS@'
SHA256='@SHA256@'
LINES_HERE='@LINES@'

release=/opt/shaftwatch/releases/$RELEASE
python=${PYTHON:-/usr/bin/python3}
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022

refuse() {
    echo "Error: $*" >&2
    exit 2
}

archive() {
    tail -n "+$((LINES_HERE + 1))" "$0"
}

check_gateway() {
    [ $# = 0 ] || refuse "The installer takes no options. Run: sudo sh $0"
    [ "$(id -u)" = 0 ] || refuse "Installing needs root. Run: sudo sh $0"
    [ "$(archive | sha256sum)" = "$SHA256  -" ] || refuse "$0 is damaged or cut short. Copy it again."
    [ "$(uname -m) $(getconf LONG_BIT)" = "$ARCH 64" ] ||
        refuse "This installer is for 64-bit $ARCH, but the gateway is $(getconf LONG_BIT)-bit $(uname -m)." \
            "Build one with --arch."
    version=$("$python" -I -c 'import sys; print("%d.%d" % sys.version_info[:2])') ||
        refuse "$python does not run. Install Python ($PYTHONS), or name it: sudo PYTHON=/path sh $0"
    case " $PYTHONS " in
    *" $version "*) ;;
    *) refuse "$python is Python $version, but this installer is for $PYTHONS. Set PYTHON, or build with --python." ;;
    esac
}

add_user() {
    getent group shaftwatch >/dev/null || groupadd --system shaftwatch
    getent passwd shaftwatch >/dev/null ||
        useradd --system --gid shaftwatch --no-create-home --home-dir /var/lib/shaftwatch --shell /bin/false shaftwatch
    for group in dialout uucp; do # whichever owns serial ports on this distribution
        if getent group $group >/dev/null; then
            usermod --append --groups $group shaftwatch
            break
        fi
    done
    [ -d /etc/shaftwatch ] || install -d -m 0750 -g shaftwatch /etc/shaftwatch
    [ -d /var/lib/shaftwatch ] || install -d -m 0750 -o shaftwatch -g shaftwatch /var/lib/shaftwatch
}

# pip comes from the archive, since Debian's Python has none. The gateway's own pip settings play no part.
make_environment() {
    echo "Installing shaftwatch $RELEASE for Python $version." >&2
    rm -rf "$release"
    mkdir -p "$release"
    archive | tar -x --no-same-owner -C "$release"
    "$python" -I -m venv --without-pip "$release"
    PIP_CONFIG_FILE=/dev/null "$release/bin/python" -I "$(echo "$release/wheels/$version"/pip-*.whl)/pip" \
        --isolated install --quiet --no-index --no-cache-dir --disable-pip-version-check \
        --find-links "$release/wheels/$version" --require-hashes --requirement "$release/requirements-$version.txt"
    rm -r "$release/wheels"
    sync -f "$release"
    touch "$release/complete"
}

check_gateway "$@"
# An environment is tied to the interpreter that made it, so another interpreter gets another.
release=$release-py$version-$(readlink -f "$(command -v "$python")" | sha256sum | cut -c 1-4)
mkdir -p /opt/shaftwatch
exec 9>/opt/shaftwatch/install.lock
flock 9
add_user
[ -e "$release/complete" ] || make_environment
exec sh "$release/activate.sh"
