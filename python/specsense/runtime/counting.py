"""Counting samples through restarts."""

from gnuradio import gr


class SampleCount:
    """A block's place in its input. GNU Radio's own starts again after a restart or an unlock."""

    def __init__(self) -> None:
        self.position = 0

    def tags(self, block: gr.basic_block, count: int) -> list[gr.tag_t]:
        """Those on the next samples, with offsets in this count."""
        tags = block.get_tags_in_window(0, 0, count)
        for tag in tags:
            tag.offset += self.position - block.nitems_read(0)
        return tags

    def written_offset(self, block: gr.basic_block, position: int) -> int:
        """Where a tag for that sample goes, in a block that passes every sample on."""
        return block.nitems_written(0) + position - self.position
