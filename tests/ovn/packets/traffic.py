"""Kinds of traffic between the lab's namespaces, and whether they get through.

Each kind is a function that makes one attempt, as a new connection, and returns the source address that the
far end saw, or None. Give it to `passes` or `blocked`.
"""

import secrets
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.ovn.namespaces import family

PATIENCE = 30
SILENCE = 0.25
"""How long nothing must arrive for a path to count as closed. An open one takes a few milliseconds."""

EVERY_ETHERTYPE = 3
IPV4, ARP = b"\x08\x00", b"\x08\x06"
BROADCAST = "ff:ff:ff:ff:ff:ff"


def passes(traffic):
    """It tries again, as a real sender would: a router or a tunnel may drop a packet while it asks ARP."""
    ends_at, seconds = time.monotonic() + PATIENCE, 0.05
    while not (source := traffic(seconds)) and time.monotonic() < ends_at:
        seconds = min(seconds * 2, 2)
    return source


def blocked(*traffic):
    """Whether none of it arrives. Two attempts of each, since the first may be lost for want of ARP."""
    with ThreadPoolExecutor(len(traffic)) as threads:
        return not any(threads.map(lambda attempt: attempt(SILENCE / 3) or attempt(SILENCE), traffic))


def ping(sender, address):
    """There and back, so this one returns the address that answered."""
    request, reply, protocol = (128, 129, 58) if ":" in address else (8, 0, 1)

    def attempt(seconds):
        with sender.socket(family(address), socket.SOCK_RAW, protocol) as raw:
            token = _send(raw, address, 0, None, lambda token: icmp_message(request, 0, token))
            return _source(receive(raw, lambda data: data.endswith(token) and data[-24] == reply, seconds))

    return attempt


def icmp(sender, receiver, address, kind, code=0):
    return _one_way(sender, receiver, address, 1, lambda token: icmp_message(kind, code, token))


def ip_protocol(sender, receiver, address, number):
    return _one_way(sender, receiver, address, number, bytes)


def tcp(sender, receiver, address, port):
    def attempt(seconds):
        with receiver.listen(port) as listener:
            if connection := sender.connect(address, port, seconds=seconds):
                with connection, suppress(TimeoutError):
                    listener.settimeout(max(seconds, 1))
                    accepted, peer = listener.accept()
                    accepted.close()
                    return peer[0].removeprefix("::ffff:")
        return None

    return attempt


def udp(sender, receiver, address, port, source=None):
    def attempt(seconds):
        kind = family(address), socket.SOCK_DGRAM
        with sender.socket(*kind) as out, receiver.socket(*kind) as into:
            into.bind(("", port))
            token = _send(out, address, port, source, bytes)
            return _source(receive(into, token.__eq__, seconds))

    return attempt


def frame(sender, receiver, build, link="eth0"):
    """`build(token)` makes a whole Ethernet frame with the token in it. This one returns True."""

    def attempt(seconds):
        token = secrets.token_bytes(16)
        with wire(sender, link) as out, wire(receiver) as into:
            out.send(build(token))
            return receive(into, lambda data: token in data, seconds) and True

    return attempt


class Conversation:
    """A TCP connection that stays open."""

    def __init__(self, sender, receiver, address, port):
        assert passes(tcp(sender, receiver, address, port))
        with receiver.listen(port) as listener:
            self.near = sender.connect(address, port, seconds=PATIENCE)
            self.far = receiver.keep(listener.accept()[0])

    def __call__(self, seconds):
        token = secrets.token_bytes(16)
        for out, into in ((self.near, self.far), (self.far, self.near)):
            out.sendall(token)
            if not receive(into, lambda data: token in data, seconds):
                return None
        return True

    def carries(self, size):
        """Whether that many bytes cross in each direction."""
        for out, into in ((self.near, self.far), (self.far, self.near)):
            data = secrets.token_bytes(size)
            out.settimeout(PATIENCE)
            into.settimeout(PATIENCE)
            with ThreadPoolExecutor(1) as thread, into.makefile("rb") as stream:
                thread.submit(out.sendall, data)
                if stream.read(size) != data:
                    return False
        return True


def wire(namespace, link="eth0"):
    """A socket that sends and receives whole frames."""
    raw = namespace.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    raw.bind((link, EVERY_ETHERTYPE))
    return raw


def receive(receiver, wanted, seconds):
    """The first wanted packet and its sender, or None."""
    ends_at = time.monotonic() + seconds
    with suppress(TimeoutError):
        while (left := ends_at - time.monotonic()) > 0:
            receiver.settimeout(left)
            if wanted((received := receiver.recvfrom(65536))[0]):
                return received
    return None


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def udp_frame(source, destination, payload):
    """Each end is a MAC address, an IPv4 address and a port."""
    (from_mac, from_ip, from_port), (to_mac, to_ip, to_port) = source, destination
    datagram = struct.pack("!4H", from_port, to_port, 8 + len(payload), 0) + payload
    header = struct.pack("!BBHIBBH", 0x45, 0, 20 + len(datagram), 0, 64, socket.IPPROTO_UDP, 0)
    header += socket.inet_aton(from_ip) + socket.inet_aton(to_ip)
    return mac(to_mac) + mac(from_mac) + IPV4 + _with_checksum(header, 10) + datagram


def arp_frame(from_mac, claimed_ip, to_mac, to_ip, padding):
    """An answer that nobody asked for."""
    body = struct.pack("!H2sBBH", 1, IPV4, 6, 4, 2) + mac(from_mac) + socket.inet_aton(claimed_ip)
    return mac(to_mac) + mac(from_mac) + ARP + body + mac(to_mac) + socket.inet_aton(to_ip) + padding


def icmp_message(kind, code, payload):
    return _with_checksum(bytes([kind, code, 0, 0]) + secrets.token_bytes(4) + payload, 2)


def _with_checksum(data, offset):
    total = 0xFFFF - int.from_bytes(data) % 0xFFFF  # The ones' complement sum of its 16-bit words.
    return data[:offset] + total.to_bytes(2) + data[offset + 2 :]


def _one_way(sender, receiver, address, protocol, build):
    def attempt(seconds):
        kind = family(address), socket.SOCK_RAW, protocol
        with sender.socket(*kind) as out, receiver.socket(*kind) as into:
            token = _send(out, address, 0, None, build)
            return _source(receive(into, lambda data: data.endswith(token), seconds))

    return attempt


def _send(out, address, port, source, build):
    token = secrets.token_bytes(16)
    if source:
        out.bind(source)
    out.sendto(build(token), (address, port))
    return token


def _source(received):
    return received and received[1][0]
