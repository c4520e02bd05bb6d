"""All that leans on GNU Radio's private parts, each with its reason. lib/blocks/internals.cc has the rest."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from gnuradio.gr import gr_python

from ..specsense_python import bytes_at, floats_at, keep_thread_state


def finish(block: gr.basic_block) -> None:
    """A block without streams has no `work` from which to say that it is done."""
    block.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))


def on_senders_end(block: gr.basic_block, handler: Any) -> None:
    """A block with a stream input is told when a sender of messages has ended, and takes no notice."""
    block.set_msg_handler(pmt.intern("system"), handler)


def wait_for(top: gr.top_block) -> None:
    """GNU Radio's own `wait` handles Ctrl-C itself, and cannot be given up."""
    gr_python.top_block_wait_unlocked(top._impl)


class float_block(gr.sync_block):
    """A block whose items are vectors of floats.

    GNU Radio's own gateway defines a class for each array, and collecting those stalls every thread.
    """

    def __init__(self, name: str, input_sizes: list[int], output_sizes: list[int]) -> None:
        self._sizes = input_sizes, output_sizes
        super().__init__(name, *([(np.float32, size) for size in sizes] for sizes in self._sizes))

    def handle_general_work(self, items: int, _: Any, inputs: list[Any], outputs: list[Any]) -> int:
        keep_thread_state()
        arrays = [
            [floats_at(buffer, items, size) for buffer, size in zip(buffers, sizes, strict=True)]
            for buffers, sizes in zip((inputs, outputs), self._sizes, strict=True)
        ]
        count = self.work(*arrays)
        self.gateway.consume_each(max(count, 0))
        return count


class byte_sink(gr.sync_block):
    """A sink whose `work` takes the bytes of its items. It passes the gateway by, as `float_block` does."""

    def __init__(self, name: str, item_bytes: int) -> None:
        self._item_bytes = item_bytes
        super().__init__(name, [(np.uint8, item_bytes)], None)

    def handle_general_work(self, items: int, _: Any, inputs: list[Any], outputs: list[Any]) -> int:
        keep_thread_state()
        count = self.work(bytes_at(inputs[0], items * self._item_bytes))
        self.gateway.consume_each(max(count, 0))
        return count


class sample_router(gr.basic_block):
    """One input of complex samples, and several outputs, on each of which `general_work` produces for itself.

    It passes the gateway by, as `float_block` does.
    """

    def __init__(self, name: str, outputs: int) -> None:
        super().__init__(name, [np.complex64], [np.complex64] * outputs)

    def handle_forecast(self, *_: Any) -> list[int]:
        return [1]

    def handle_general_work(
        self, room: int, waiting: list[int], inputs: list[Any], outputs: list[Any]
    ) -> int:
        def samples_at(buffer: Any, count: int) -> np.ndarray:
            return floats_at(buffer, 1, 2 * count)[0].view(np.complex64)

        keep_thread_state()
        return self.general_work(
            samples_at(inputs[0], waiting[0]), [samples_at(each, room) for each in outputs]
        )


def post(block: gr.basic_block, port: Any) -> None:
    """Wakes a block with no connection to it, which would also pass on the sender's end."""
    block.to_basic_block()._post(port, pmt.PMT_T)


def waiting_messages(block: gr.basic_block, port: Any) -> Iterator[Any]:
    """Takes them from the block's queue, ahead of the scheduler. Only its own thread may."""
    queues = block.to_basic_block()
    while queues.nmsgs(port):
        yield queues.delete_head_nowait(port)


class hier_block(gr.hier_block2):
    """Undoes its connections when it is dropped.

    GNU Radio's own holds itself alive through them, with every buffer inside it, and a
    program that makes a few hundred would run the machine out of shared memory.
    """

    def msg_connect(self, source: Any, output: str, target: Any, input: str) -> None:
        edge = source.to_basic_block(), output, target.to_basic_block(), input
        self._impl.primitive_msg_connect(*edge)
        self.__dict__.setdefault("_message_edges", []).append(edge)

    def __del__(self) -> None:
        for edge in vars(self).get("_message_edges", ()):
            # For the block's own port it removes the edge, and then fails to find a subscription.
            with suppress(RuntimeError):
                self._impl.primitive_msg_disconnect(*edge)
        if "_impl" in vars(self):
            self._impl.disconnect_all()
