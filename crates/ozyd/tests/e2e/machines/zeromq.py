"""Writes half a second from GNU Radio's ZeroMQ SUB and PULL sources, connected to HOST:PORT."""

import signal
import sys

from gnuradio import blocks, gr, zeromq

signal.alarm(60)
graph = gr.top_block()
for name, source in [("sub", zeromq.sub_source), ("pull", zeromq.pull_source)]:
    graph.connect(
        source(gr.sizeof_gr_complex, 1, f"tcp://{sys.argv[1]}"),
        blocks.head(gr.sizeof_gr_complex, 6000),
        blocks.file_sink(gr.sizeof_gr_complex, f"{name}.cf32"),
    )
graph.run()
