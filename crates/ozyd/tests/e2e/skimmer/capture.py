"""Usage: capture.py AUDIO.wav CAPTURE.cf32 DBFS CARRIER_DBFS

Puts 12 kS/s audio on the upper sideband of 0 Hz at 24 kS/s, at this RMS level, with a carrier 5 kHz above the dial.
"""

import sys
import wave

import numpy as np

with wave.open(sys.argv[1]) as wav:
    audio = np.frombuffer(wav.readframes(wav.getnframes()), "<i2")
signal = np.fft.ifft(np.fft.rfft(audio), 2 * len(audio))
signal *= 10 ** (float(sys.argv[3]) / 20) / np.sqrt(np.mean(abs(signal) ** 2))
# A second before and after the audio, so that the carrier does not start with a click within the slot.
signal = np.pad(signal, (24_000, 48_000))
signal += 10 ** (float(sys.argv[4]) / 20) * np.exp(2j * np.pi * 5000 / 24_000 * np.arange(len(signal)))
signal.astype("<c8").tofile(sys.argv[2])
