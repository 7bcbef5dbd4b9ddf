"""SOAPY RTL_TCP: runs what grcc generates from source blocks at their defaults, but for the device.

The station hears -60 dBFS at 7.101 MHz and -90 dBFS at 7.103 MHz, and lets two clients into rtl_tcp.
"""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import osmosdr
from gnuradio import blocks, gr

RATE = 32000
soapy, rtl_tcp = sys.argv[1:]


def block(name, kind, **parameters):
    return {"name": name, "id": kind, "parameters": parameters, "states": {"state": "enabled"}}


def flow_graph(name, kind, **parameters):
    return {
        "options": {"parameters": {"id": name, "generate_options": "no_gui"}, "states": {"state": "enabled"}},
        "blocks": [
            block("samp_rate", "variable", value=str(RATE)),
            block("freq", "variable", value="100e6"),
            block("source", kind, **parameters),
            block("head", "blocks_head", num_items=str(RATE // 2)),
            block("sink", "blocks_vector_sink_x"),
        ],
        "connections": [["source", "0", "head", "0"], ["head", "0", "sink", "0"]],
        "metadata": {"file_format": 1},
    }


def level(samples, hertz):
    window = np.kaiser(len(samples), 12)
    turns = np.exp(-2j * np.pi * hertz / RATE * np.arange(len(samples)))
    return 20 * np.log10(abs(np.sum(samples * window * turns)) / window.sum())


def run(name, tuning):
    graph = getattr(importlib.import_module(name), name)()
    tuning(graph.source)
    graph.run()
    samples = np.array(graph.sink.data())
    assert len(samples) == RATE // 2
    return samples


graphs = {
    "custom": flow_graph("custom", "soapy_custom_source", driver="remote", dev_args=soapy.partition(",")[2]),
    "osmocom": flow_graph("osmocom", "osmosdr_source", args=f"soapy=0,{soapy}"),
    "dongle": flow_graph("dongle", "osmosdr_source", args=f"rtl_tcp={rtl_tcp}"),
}
for name, graph in graphs.items():
    Path(f"{name}.grc").write_text(json.dumps(graph))
subprocess.run(["grcc", "-o", ".", *(f"{name}.grc" for name in graphs)], check=True)

for name in graphs:
    # At 100 MHz. Eight bits have no zero.
    assert np.ptp(run(name, lambda source: None)) == 0
    if name == "custom":
        samples = run(name, lambda source: source.set_frequency(0, 7.1e6))
    else:
        samples = run(name, lambda source: source.set_center_freq(7.1e6))
    strong, weak = level(samples[RATE // 4 :], 1000), level(samples[RATE // 4 :], 3000)
    print(name, strong, weak)
    assert abs(strong - weak - 30) < 0.3 and (name == "dongle" or abs(strong + 60) < 0.01)

# A flow graph ends when rtl_tcp hangs up: for its rate, and for a full server.
for rate, others in [(20e6, 0), (RATE, 2)]:
    held = [osmosdr.source(f"rtl_tcp={rtl_tcp}") for _ in range(others)]
    source, graph = osmosdr.source(f"rtl_tcp={rtl_tcp}"), gr.top_block()
    source.set_sample_rate(rate)
    source.set_center_freq(7.1e6)
    source.set_gain(10)
    graph.connect(source, blocks.null_sink(gr.sizeof_gr_complex))
    graph.run()
