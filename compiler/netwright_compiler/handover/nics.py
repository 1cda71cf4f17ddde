"""The settings of a host that netplan has no keys for: ARP, the order of its rules, and RoCE."""

from collections.abc import Sequence

from netwright_compiler.gsc import Roce

SYSCTL = """\
# For /etc/sysctl.d. By default, Linux answers ARP on any NIC for any of its addresses.
net.ipv4.conf.all.arp_ignore = 1
net.ipv4.conf.all.arp_announce = 2
"""

# systemd-networkd deletes the rules that it did not make, unless they are the kernel's.
VRF_SCRIPT = """\
#!/bin/sh
# Run this as root at each boot. Linux looks for its own addresses before it looks at VRFs, and so drops
# what a VRF gets from an address that the host also has outside it. This puts the VRFs first.
set -eu
for family in -4 -6; do
    if [ -z "$(ip $family rule show priority 1500 table local)" ]; then
        ip $family rule add priority 1500 table local protocol kernel
    fi
    if [ -n "$(ip $family rule show priority 0 table local)" ]; then
        ip $family rule delete priority 0 table local
    fi
done
"""

_ECN_CAPABLE = 2  # the low bits of the ToS byte, without which a switch drops where it would mark
_USUAL_CABLE = 7  # the metres that a NIC keeps PFC headroom for until it is told more

# The commands are those of github.com/Mellanox/mlnx-tools. `mlnx_qos` refuses `--trust` beside `--dscp2prio`,
# and turns PFC off if it is given `--cable_len` without `--pfc`.
_SCRIPT = """\
#!/bin/sh
# Gives NVIDIA NICs the lossless class of their switch ports. It needs DOCA-OFED or MLNX_OFED.
# The NICs forget these settings, so run it as root at each boot, after netplan.
set -eu

roce() {
    nic=$1 mtu=$2 metres=$3 dscp=$4 tos=$5 priority=$6 pfc=$7 cnp_dscp=$8 cnp_priority=$9
    ip link set dev "$nic" mtu "$mtu"
    mlnx_qos -i "$nic" --dcbx os --trust dscp > /dev/null
    mlnx_qos -i "$nic" --dscp2prio "set,$dscp,$priority" > /dev/null
    mlnx_qos -i "$nic" --dscp2prio "set,$cnp_dscp,$cnp_priority" > /dev/null
    mlnx_qos -i "$nic" --pfc "$pfc" --cable_len "$metres" > /dev/null
    net=/sys/class/net/$nic
    echo 1 > "$net/ecn/roce_rp/enable/$priority"
    echo 1 > "$net/ecn/roce_np/enable/$priority"
    echo "$cnp_dscp" > "$net/ecn/roce_np/cnp_dscp"
    echo "$cnp_priority" > "$net/ecn/roce_np/cnp_802p_prio"
    # The ports of a bond share one RDMA device, which only one of them lists.
    if [ -e "$net/master" ] && [ ! -d "$net/device/infiniband" ]; then return; fi
    for device in "$net"/device/infiniband/*; do
        echo "$tos" > "$device/tc/1/traffic_class"
        cma_roce_mode -d "${device##*/}" -p 1 -m 2 > /dev/null
        cma_roce_tos -d "${device##*/}" -p 1 -t "$tos" > /dev/null
    done
}

# NIC, MTU, cable length, DSCP, ToS, priority, PFC by priority, and the DSCP and priority of CNPs
"""


def roce_script(nics: Sequence[tuple[str, int, int, Roce]]) -> str:
    """Each NIC comes with its MTU, the length of its cable, and the profile of its switch."""
    lines = []
    for name, mtu, metres, roce in nics:
        pfc = ",".join("1" if priority == roce.priority else "0" for priority in range(8))
        lines.append(
            f"roce {name} {mtu} {max(metres, _USUAL_CABLE)} {roce.dscp} {roce.dscp << 2 | _ECN_CAPABLE} "
            f"{roce.priority} {pfc} {roce.cnp_dscp} {roce.cnp_priority}\n"
        )
    return _SCRIPT + "".join(lines)
