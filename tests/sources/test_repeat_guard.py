import numpy as np
from gnuradio import blocks, gr
from gnuradio.specsense.specsense_python import repeat_guard

TRANSFER = 4096


def test_only_a_transfer_that_comes_again_within_the_ring_is_blanked():
    rng = np.random.default_rng(0)
    # So faint that nearly every sample has the same code.
    transfers = (rng.random((12, TRANSFER)) < 0.02).astype(np.complex64) + 1j
    transfers[5], transfers[11] = transfers[1], transfers[2]
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(blocks.vector_source_c(transfers.ravel()), repeat_guard(TRANSFER, 4), sink)
    top.run()
    transfers[5] = 0
    np.testing.assert_array_equal(sink.data(), transfers.ravel())
