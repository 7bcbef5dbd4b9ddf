"""Joins the groups, on ports from 5000, and prints those heard by the time the last two have sent 20 frames each."""

import select
import socket
import sys


def join(group, port):
    family = socket.AF_INET6 if ":" in group else socket.AF_INET
    member = socket.socket(family, socket.SOCK_DGRAM)
    member.bind(("", port))
    option = (socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP) if ":" in group else (0, socket.IP_ADD_MEMBERSHIP)
    member.setsockopt(*option, socket.inet_pton(family, group) + bytes(4))
    return member


groups = {join(group, port): group for port, group in enumerate(sys.argv[1:], 5000)}
frames = dict.fromkeys(sys.argv[1:], 0)
while min(list(frames.values())[-2:]) < 20:
    ready = select.select(list(groups), [], [], 60)[0] or sys.exit("silence")
    for member in ready:
        frames[groups[member]] += member.recv(2000).startswith(b"OZYD")
print(*(group for group, count in frames.items() if count))
