# The first process of the guest, on the host's files. It is given the console's address and port.
set -eu
# Until it is mounted again, /run is the supervisor's.
here=$(dirname "$0")
console=$(cat "$here/console.py")
modprobe=$(cat "$here/modprobe")
mount -t tmpfs -o mode=755 lab /run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm /run/lab
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
printf '%s\n' "$modprobe" > /run/modprobe
chmod +x /run/modprobe
echo /run/modprobe > /proc/sys/kernel/modprobe
ip -batch - <<END
link set lo up
link set eth0 name console up
link set eth1 name uplink
address add $1/30 dev console
END
# The shell stays, to reap orphans. When it ends the kernel panics, and QEMU ends.
python3 -I -S -c "$console" serve "$1" "$2"
