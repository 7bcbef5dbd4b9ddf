"""The usbfs interface that libusb talks to, for a mock radio to stand behind. It needs umockdev and python3-gi."""

import errno
import json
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

TESTBED = UMockdev.Testbed.new()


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
    """A radio adds `identity`, `submit`, `fill_a_read`, `obey` and `report`."""

    def __init__(self, options, bus):
        super().__init__()
        self.options, self.bus, self.lock = options, bus, threading.Lock()
        self.waiting, self.finished = [], deque()
        self.address, self.plugged, self.path = 1, False, None

    def plug(self):
        self.address += 1
        (descriptors, speed), node = self.identity(), f"bus/usb/{self.bus:03}/{self.address:03}"
        self.node, self.path = f"/dev/{node}", f"/devices/usb{self.bus}/{self.bus}-{self.address}"
        TESTBED.add_from_string(
            f"P: {self.path}\nN: {node}={descriptors.upper()}\n"
            f"E: SUBSYSTEM=usb\nE: DEVTYPE=usb_device\nE: DEVNAME={self.node}\nE: BUSNUM={self.bus:03}\n"
            f"E: DEVNUM={self.address:03}\nA: busnum={self.bus}\\n\nA: devnum={self.address}\\n\n"
            f"A: speed={speed}\\n\nA: bConfigurationValue=1\\n\nH: descriptors={descriptors.upper()}\n"
        )
        if self.options.forbidden:
            os.chmod(TESTBED.get_root_dir() + self.node, 0)
        TESTBED.attach_ioctl(self.node, self)
        self.plugged = True

    def unplug(self):
        self.finished += [urb.finish(errno.ESHUTDOWN, 0) for urb in self.waiting]
        self.plugged, self.waiting = False, []

    def come_back(self):
        def replug():
            if self.path:
                TESTBED.remove_device(f"/sys{self.path}")
            time.sleep(1.2)
            self.plug()

        threading.Thread(target=replug, daemon=True).start()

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
            return self.submit(Urb(argument)) or 0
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


def serve(radio):
    """Prints the folder for UMOCKDEV_DIR, obeys standard input, and at its end prints what the radio saw as JSON."""
    print(TESTBED.get_root_dir(), flush=True)
    for line in sys.stdin:
        with radio.lock:
            radio.obey(*line.split())
    print(json.dumps(radio.report()), flush=True)
