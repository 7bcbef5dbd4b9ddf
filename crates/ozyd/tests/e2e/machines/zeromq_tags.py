"""Prints the stream tags that GNU Radio's ZeroMQ SUB source gets from HOST:PORT, as OFFSET KEY VALUE."""

import signal
import sys
import time

import pmt
from gnuradio import blocks, gr, zeromq

signal.alarm(100)
graph, sink = gr.top_block(), blocks.vector_sink_c()
graph.connect(zeromq.sub_source(gr.sizeof_gr_complex, 1, f"tcp://{sys.argv[1]}", pass_tags=True), sink)
graph.start()
seen = 0
while True:
    time.sleep(0.1)
    for tag in sink.tags()[seen:]:
        seen += 1
        value = pmt.to_python(tag.value)
        print(tag.offset, tag.key, sum(value) if isinstance(value, tuple) else value, flush=True)
