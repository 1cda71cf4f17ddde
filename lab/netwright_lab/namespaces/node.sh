# The first process of one node's namespaces. $1 is its folder in the supervisor's /run, and the
# other arguments are the folders in there that hide the host's.
set -eu
cd "$1"
shift
# Until /proc is mounted again, it shows this process under the id that the supervisor knows.
read -r pid _ < /proc/self/stat
mount -t proc proc /proc
mount -t sysfs sysfs /sys || true  # refused where parts of the host's /sys are masked
mount --bind etc /etc
for folder; do
    mount --bind "$folder" "/$folder"
done
mount --bind run /run
mount -o remount,bind,ro /
cd /
hostname -F /etc/hostname
sysctl -q -e -p /etc/sysctl.conf
ip link set lo up
if [ -e /etc/ssh/sshd_config ]; then
    "$(command -v sshd)" -E /var/log/sshd.log
fi
echo "$pid"
exec env --ignore-signal=CHLD sleep infinity < /dev/null > /dev/null 2>&1
