"""Uses the SoapySDR device in the argument, which hears -60 dBFS at 7.101 MHz and -90 dBFS at 7.103 MHz."""

import sys
import time

import numpy as np
import SoapySDR
from SoapySDR import SOAPY_SDR_OVERFLOW, SOAPY_SDR_RX

RATE = 44100
CHANNEL = (SOAPY_SDR_RX, 0)


def read(device, stream, part, count):
    """Samples whose times follow one another."""
    values, done, start = np.zeros(2 * count, part), 0, None
    while done < count:
        result = device.readStream(stream, [values[2 * done :]], count - done, timeoutUs=20_000_000)
        assert result.ret > 0, result
        if done > 0 and start is None:
            start = result.timeNs - done * 10**9 // RATE
        assert start is None or abs(result.timeNs - start - done * 10**9 // RATE) < 10**6
        done += result.ret
    assert abs(start / 1e9 - time.time()) < 30
    return values.astype(np.float64).view(np.complex128)


def level(samples, hertz):
    window = np.kaiser(len(samples), 12)
    turns = np.exp(-2j * np.pi * hertz / RATE * np.arange(len(samples)))
    return 20 * np.log10(abs(np.sum(samples * window * turns)) / window.sum())


def refusal(call, *arguments):
    try:
        call(*CHANNEL, *arguments)
    except RuntimeError as error:
        return str(error)
    return ""


device = SoapySDR.Device(sys.argv[1])
device.setSampleRate(*CHANNEL, RATE)
assert "no receiver covers" in refusal(device.setFrequency, 14.1e6)
assert "the limit is 10 MHz" in refusal(device.setSampleRate, 20e6)
assert (device.getFrequency(*CHANNEL), device.getSampleRate(*CHANNEL)) == (7.1e6, RATE)

for transport in ["udp", "tcp"]:
    for name, part in [("CF32", np.float32), ("CS16", np.int16)]:
        device.setFrequency(*CHANNEL, 7.1e6)
        stream = device.setupStream(SOAPY_SDR_RX, name, [0], {"remote:prot": transport})
        device.activateStream(stream)
        samples = read(device, stream, part, RATE // 4)
        strong, weak = level(samples, 1000), level(samples, 3000)
        print(transport, name, strong, weak)
        assert abs(strong - weak - 30) < 0.01 and (name == "CS16" or abs(strong + 60) < 0.01)
        device.setFrequency(*CHANNEL, 7.102e6)
        assert any(abs(level(read(device, stream, part, RATE // 8), -1000) - strong) < 0.01 for _ in range(40))
        device.deactivateStream(stream)
        device.closeStream(stream)

# A client that falls behind is told so, and goes on.
device.setSampleRate(*CHANNEL, 2e6)
stream = device.setupStream(SOAPY_SDR_RX, "CF32", [0], {"remote:window": "100000"})
device.activateStream(stream)
buffer = np.zeros(4096, np.complex64)
while (count := device.readStream(stream, [buffer], len(buffer), timeoutUs=20_000_000).ret) >= 0:
    time.sleep(0.0001)
assert count == SOAPY_SDR_OVERFLOW
assert device.readStream(stream, [buffer], len(buffer), timeoutUs=20_000_000).ret > 0
device.closeStream(stream)
