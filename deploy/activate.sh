#!/bin/sh
# Makes the release that holds this script the running one. To go back: sudo sh /opt/shaftwatch/previous/activate.sh
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
release=$(dirname "$(readlink -f "$0")")
config=/etc/shaftwatch/config.yaml
cd /opt/shaftwatch

link() {
    ln -sfn "$1" "$2.new"
    mv -T "$2.new" "$2"
}

[ -e $config ] || install -m 0640 -g shaftwatch "$release/config.example.yaml" $config

# As the service's user, and before anything is switched: the libraries load, and the configuration is accepted.
runuser -u shaftwatch -- "$release/bin/python" -I - $config <<'PYTHON' || {
import pathlib, sys
from shaftwatch.config.site import load_config
from shaftwatch.errors import ShaftwatchError
import shaftwatch.models.session, shaftwatch.updates.signed
try:
    load_config(pathlib.Path(sys.argv[1]))
except ShaftwatchError as error:
    sys.exit(str(error))
PYTHON
    echo "Error: $release cannot run here, so nothing was switched. Correct the fault above and try again." >&2
    exit 2
}

before=$(readlink current || true)
if [ -n "$before" ] && [ "$before" != "$release" ]; then
    link "$before" previous
fi
for unit in "$release"/*.service "$release"/*.timer; do
    install -m 0644 "$unit" /etc/systemd/system/.shaftwatch.new
    sync /etc/systemd/system/.shaftwatch.new
    mv /etc/systemd/system/.shaftwatch.new "/etc/systemd/system/${unit##*/}"
done
link "$release" current
mkdir -p /usr/local/bin
link /opt/shaftwatch/current/bin/shaftwatch /usr/local/bin/shaftwatch
[ -n "$before" ] || systemctl --quiet enable shaftwatch.service shaftwatch-update.timer
sync

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    [ -n "$before" ] || systemctl start shaftwatch-update.timer
    systemctl try-restart shaftwatch.service || {
        echo "Error: the agent did not start. See: journalctl -u shaftwatch" >&2
        echo "To go back: sudo sh /opt/shaftwatch/previous/activate.sh" >&2
        exit 1
    }
fi

for old in /opt/shaftwatch/releases/*; do
    [ "$old" -ef current ] || [ "$old" -ef previous ] || rm -rf "$old"
done

echo "shaftwatch ${release##*/} is installed."
[ -n "$before" ] || echo "Next: edit $config, then run: sudo shaftwatch check && sudo systemctl start shaftwatch"
