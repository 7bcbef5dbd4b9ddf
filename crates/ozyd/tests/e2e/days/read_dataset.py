"""Usage: read_dataset.py FOLDER. Prints as JSON what Digital RF's own reader finds in a Grape dataset."""

import json
import sys

import digital_rf
import numpy as np

reader = digital_rf.DigitalRFReader(sys.argv[1])
first, last = reader.get_bounds("ch0")
found = dict(reader.get_digital_metadata("ch0").read(first)[first])
found.update(channels=reader.get_channels(), first=first, count=last + 1 - first, zeros=[], shifts=[], levels=[])
found["rate"] = float(reader.get_properties("ch0")["samples_per_second"])
for subchannel in range(reader.get_properties("ch0")["num_subchannels"]):
    samples = reader.read_vector(first, last + 1 - first, "ch0", subchannel).astype(complex)
    edges = np.flatnonzero(np.diff(samples == 0, prepend=False, append=False)).reshape(-1, 2)
    found["zeros"] += [[subchannel, start, end - start] for start, end in edges]
    # Each minute's frequency, from the turn of the phase between samples.
    minutes = samples.reshape(-1, 600)
    found["shifts"].append(np.angle((minutes[:, 1:] * minutes[:, :-1].conj()).sum(axis=1)) * 10 / (2 * np.pi))
    found["levels"].append(np.median(abs(samples[samples != 0])))
print(json.dumps(found, default=lambda value: value.tolist()).replace("NaN", "null"))
