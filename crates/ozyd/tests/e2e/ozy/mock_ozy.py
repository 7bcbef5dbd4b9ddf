"""An Ozy with a Mercury, behind the usbfs interface that libusb talks to. It needs umockdev and python3-gi.

It shares no code with ozyd. It prints the folder to give a client as UMOCKDEV_DIR, takes commands on standard input
(`skip SECONDS`, `overload`, `unplug`), and at the end of its input prints what it saw, as JSON.
"""

import argparse
import cmath
import errno
import json
import math
import os
import struct
import sys
import threading
import time
from collections import deque

import gi

gi.require_version("UMockdev", "1.0")
from gi.repository import UMockdev

SUBMIT_URB, DISCARD_URB, REAP_URB = 0x8038550A, 0x550B, 0x4008550D
CLAIM_INTERFACE, RELEASE_INTERFACE, GET_CAPABILITIES = 0x8004550F, 0x80045510, 0x8004551A
URB_BYTES, URB_STATUS, URB_BUFFER, URB_LENGTH, URB_ACTUAL = 56, 4, 16, 24, 28

DESCRIPTORS = (
    "12 01 0002 ff ff ff 40 feff 0700 0000 00 00 00 01"
    "09 02 2700 01 01 00 c0 00"
    "09 04 00 00 03 ff ff ff 00"
    "07 05 02 02 0002 00  07 05 84 02 0002 00  07 05 86 02 0002 00"
).replace(" ", "")


class Radio:
    """The FX2, the FPGA and one steady tone on the air."""

    def __init__(self, options):
        self.options = options
        self.has_firmware = options.state != "cold"
        self.has_fpga = options.state == "warm"
        self.cpu_held = False
        self.memory = {}
        self.fpga_image = b""
        self.fpga_loads = 0
        self.registers = {}
        self.control_frames = 0
        self.faults = set()
        self.overloaded = self.overload_overheard = False
        self.epoch = None
        self.frames_sent = 0
        self.period = (None, b"")

    def vendor_request(self, request, value, index, data):
        """The reply, or None for a stall."""
        if request == 0xA0 and value == 0xE600:
            self.has_firmware |= self.cpu_held and data == b"\0" and not self.options.bad_firmware
            self.cpu_held = data == b"\1"
        elif request == 0xA0 and self.cpu_held and len(data) <= 64:
            self.memory.update(enumerate(data, value))
        elif not self.has_firmware:
            return None
        elif (request, value) == (0x0D, 7):
            return b"20090524"
        elif (request, value) == (0x81, 0x10):
            self.overload_overheard = self.overloaded
            return bytes([not self.overloaded, 34])
        elif (request, index) == (0x02, 0):
            self.has_fpga, self.fpga_image, self.registers = False, b"", {}
        elif (request, index) == (0x02, 1) and len(data) <= 64:
            self.fpga_image += data
        elif (request, index) == (0x02, 2):
            self.has_fpga = True
            self.fpga_loads += 1
        else:
            return None
        return data

    def take_control_frames(self, data):
        for start in range(0, len(data), 512):
            frame = data[start : start + 512]
            address, (c1, c2, _, _) = frame[3] >> 1, frame[4:8]
            rules = {
                "a broken frame": len(frame) != 512 or frame[:3] != b"\x7f\x7f\x7f",
                "MOX": frame[3] & 1,
                "transmit I/Q": any(any(frame[8 + byte :: 8]) for byte in range(4, 8)),
                "an unknown address": address > 0x0A and address not in (0x0E, 0x0F),
                "a first frame that is not address 0": address != 0 and not self.registers,
                "class E or open collectors": address == 0 and c2,
                "drive, VNA, tune or PA": address == 0x09 and (c1 or c2 & ~0x40),
                "the keyer": address == 0x0F and c1,
            }
            self.faults.update(name for name, broken in rules.items() if broken)
            self.registers[address] = frame[4:8]
            self.control_frames += 1

    def rate_and_receivers(self):
        c1, _, _, c4 = self.registers[0]
        return 48000 << (c1 & 3), (c4 >> 3 & 7) + 1

    def frames_a_second(self):
        rate, receivers = self.rate_and_receivers()
        return rate / (504 // (6 * receivers + 2))

    def rows(self):
        """10 ms of rows, which repeat: the tone lies a multiple of 100 Hz from every centre."""
        rate, receivers = self.rate_and_receivers()
        centers = [int.from_bytes(self.registers.get(2 + rx, bytes(4)), "big") for rx in range(receivers)]
        if self.period[0] != (rate, centers):
            rows = bytearray()
            for n in range(rate // 100):
                for center in centers:
                    offset = self.options.tone - center
                    level = 10 ** (self.options.dbfs / 20) * 2**23 if abs(offset) < rate / 2 else 0
                    # The wire is mirrored: read as first + j second, a tone above the centre turns backwards.
                    z = level * cmath.exp(-2j * math.pi * offset * n / rate)
                    rows += b"".join(round(part).to_bytes(3, "big", signed=True) for part in (z.real, z.imag))
                rows += bytes(2)
            self.period = ((rate, centers), bytes(rows))
        return self.period[1]

    def read(self, length):
        """The next frames, once their time has come."""
        if not self.has_fpga or self.options.silent or self.control_frames < 8 or 0 not in self.registers:
            return None
        rows, count = self.rows(), length // 512
        self.epoch = self.epoch or time.monotonic()
        if (time.monotonic() - self.epoch) * self.frames_a_second() < self.frames_sent + count:
            return None
        row_bytes = 6 * self.rate_and_receivers()[1] + 2
        payload_bytes = 504 // row_bytes * row_bytes
        rows, period, frames = rows + rows[:504], len(rows), []
        for frame in range(self.frames_sent, self.frames_sent + count):
            status = [0, self.overload_overheard, 34, 0, 28] if frame % 4 == 0 else [frame % 4 << 3, 1, 2, 3, 4]
            start = frame * payload_bytes % period
            frames.append((b"\x7f\x7f\x7f" + bytes(status) + rows[start : start + payload_bytes]).ljust(512, b"\0"))
        self.frames_sent += count
        return b"".join(frames)

    def capture(self, count):
        """Samples straight from the ADC, for the bandscope."""
        level, step = 10 ** (self.options.dbfs / 20) * 2**15, 2 * math.pi * self.options.tone / 122.88e6
        return struct.pack(f">{count}h", *(round(level * math.sin(step * n)) for n in range(count)))


class Urb:
    def __init__(self, argument):
        # Resolving replaces the client's pointer with one of ours.
        self.address = bytes(argument.retrieve())
        self.fields = argument.resolve(0, URB_BYTES)
        header = bytes(self.fields.retrieve())
        self.endpoint = header[1]
        (self.length,) = struct.unpack_from("i", header, URB_LENGTH)
        self.buffer = self.fields.resolve(URB_BUFFER, self.length)

    def finish(self, status, actual):
        self.fields.update(URB_STATUS, struct.pack("i", -status))
        self.fields.update(URB_ACTUAL, struct.pack("i", actual))
        return self


class Usbfs(UMockdev.IoctlBase):
    def __init__(self, testbed, options):
        super().__init__()
        self.testbed, self.options, self.radio = testbed, options, Radio(options)
        self.lock = threading.Lock()
        self.waiting, self.finished = [], deque()
        self.read_sizes, self.most_queued = set(), 0
        self.address, self.plugged = 1, False

    def plug(self):
        self.address += 1
        node = f"bus/usb/001/{self.address:03}"
        self.node = f"/dev/{node}"
        self.testbed.add_from_string(
            f"P: /devices/usb1/1-{self.address}\nN: {node}={DESCRIPTORS.upper()}\n"
            f"E: SUBSYSTEM=usb\nE: DEVTYPE=usb_device\nE: DEVNAME={self.node}\nE: BUSNUM=001\n"
            f"E: DEVNUM={self.address:03}\nA: busnum=1\\n\nA: devnum={self.address}\\n\n"
            f"A: speed={self.options.speed}\\n\nA: bConfigurationValue=1\\n\nH: descriptors={DESCRIPTORS.upper()}\n"
        )
        if self.options.forbidden:
            os.chmod(self.testbed.get_root_dir() + self.node, 0)
        self.testbed.attach_ioctl(self.node, self)
        self.plugged = True

    def come_back(self):
        self.testbed.remove_device(f"/sys/devices/usb1/1-{self.address}")
        time.sleep(1.2)
        self.plug()

    def do_handle_ioctl(self, client):
        with self.lock:
            # As in Linux, what was under way when the plug was pulled can still be reaped.
            answers = self.plugged or (client.get_request() == REAP_URB and self.finished)
            error = self.ioctl(client.get_request(), client.get_arg()) if answers else errno.ENODEV
        if error == errno.EAGAIN:
            # The mock's node always polls as ready, so libusb would spin.
            time.sleep(0.001)
        client.complete(-1 if error else 0, error)
        return True

    def ioctl(self, request, argument):
        if request == GET_CAPABILITIES:
            argument.resolve(0, 4).update(0, struct.pack("I", 0x0F))
        elif request == CLAIM_INTERFACE and self.options.busy:
            return errno.EBUSY
        elif request == SUBMIT_URB:
            self.submit(Urb(argument))
        elif request == DISCARD_URB:
            urb = next((urb for urb in self.waiting if urb.address == bytes(argument.retrieve())), None)
            if not urb:
                return errno.EINVAL
            self.waiting.remove(urb)
            self.finished.append(urb.finish(errno.ENOENT, 0))
        elif request == REAP_URB:
            self.fill_a_read()
            if not self.finished:
                return errno.EAGAIN
            argument.resolve(0, 8).set_ptr(0, self.finished.popleft().fields)
        elif request not in (CLAIM_INTERFACE, RELEASE_INTERFACE):
            return errno.ENOTTY
        return 0

    def submit(self, urb):
        if urb.endpoint == 0:
            self.control(urb)
        elif urb.endpoint == 0x02 and self.radio.has_fpga:
            self.radio.take_control_frames(bytes(urb.buffer.retrieve()))
            self.finished.append(urb.finish(0, urb.length))
        elif urb.endpoint == 0x84 and self.radio.has_fpga:
            urb.buffer.update(0, self.radio.capture(urb.length // 2))
            self.finished.append(urb.finish(0, urb.length))
        else:
            self.waiting.append(urb)
        if urb.endpoint == 0x86:
            self.read_sizes.add(urb.length)
            self.most_queued = max(self.most_queued, sum(urb.endpoint == 0x86 for urb in self.waiting))

    def control(self, urb):
        packet = bytes(urb.buffer.retrieve())
        kind, request, value, index, _ = struct.unpack_from("<BBHHH", packet)
        direction = 0xC0 if request in (0x0D, 0x81) else 0x40
        reply = self.radio.vendor_request(request, value, index, packet[8:]) if kind == direction else None
        if reply:
            urb.buffer.update(8, reply)
        self.finished.append(urb.finish(errno.EPIPE if reply is None else 0, len(reply or b"")))
        if (request, value, reply) == (0xA0, 0xE600, b"\0"):
            threading.Thread(target=self.come_back, daemon=True).start()

    def fill_a_read(self):
        urb = next((urb for urb in self.waiting if urb.endpoint == 0x86), None)
        if urb and (frames := self.radio.read(urb.length)):
            urb.buffer.update(0, frames)
            self.waiting.remove(urb)
            self.finished.append(urb.finish(0, len(frames)))

    def obey(self, command, seconds=None):
        if command == "skip":
            self.radio.frames_sent += round(float(seconds) * self.radio.frames_a_second())
        elif command == "overload":
            self.radio.overloaded = True
        elif command == "unplug":
            self.finished += [urb.finish(errno.ESHUTDOWN, 0) for urb in self.waiting]
            self.plugged, self.waiting = False, []
        elif command == "power-on":
            self.options.state, faults = "cold", self.radio.faults
            self.radio, self.waiting, self.finished = Radio(self.options), [], deque()
            self.radio.faults = faults
            threading.Thread(target=self.come_back, daemon=True).start()

    def report(self):
        radio = self.radio
        return {
            "firmware": sorted(radio.memory.items()),
            "fpga": list(radio.fpga_image),
            "fpga_loads": radio.fpga_loads,
            "registers": {f"{address:02x}": value.hex() for address, value in radio.registers.items()},
            "faults": sorted(radio.faults),
            "read_sizes": sorted(self.read_sizes),
            "most_queued": self.most_queued,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("state", choices=["absent", "cold", "firmware", "warm"], help="how much is loaded")
    parser.add_argument("--tone", type=int, default=7_101_500, help="Hz")
    parser.add_argument("--dbfs", type=float, default=-20)
    parser.add_argument("--speed", default="480", help="Mbit/s")
    for fault in ["--forbidden", "--busy", "--silent", "--bad-firmware"]:
        parser.add_argument(fault, action="store_true")
    options = parser.parse_args()

    testbed = UMockdev.Testbed.new()
    usbfs = Usbfs(testbed, options)
    if options.state != "absent":
        usbfs.plug()
    print(testbed.get_root_dir(), flush=True)
    for line in sys.stdin:
        with usbfs.lock:
            usbfs.obey(*line.split())
    print(json.dumps(usbfs.report()), flush=True)


if __name__ == "__main__":
    main()
