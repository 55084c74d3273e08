"""A text file, taken in blocks of whole lines."""

import io
from collections.abc import Callable

from soop._files.options import LIMITS, TableFileError, check_file_limit

BLOCK_CHARACTERS = 2_000_000


def lines_of(block: str) -> io.StringIO:
    """Unlike `splitlines`, this breaks only at CR and LF."""
    return io.StringIO(block, newline="")


class Text:
    """`start` is the part of the file that has been looked at but not yet taken."""

    def __init__(self, stream: io.TextIOWrapper, name: str, whole: bool) -> None:
        self.name, self._stream, self._whole, self._n_read, self.start = name, stream, whole, 0, ""
        self.start = self.take_block().removeprefix("\ufeff")
        if not self.start.strip():
            raise TableFileError(f"{name} is empty.")
        if "\0" in self.start.splitlines()[0]:
            raise TableFileError(f"{name} is not a table, or has another encoding, such as --encoding utf-16-le.")

    def take_block(self) -> str:
        block, self.start = self.start, ""
        return block or self._read(self._stream.read, BLOCK_CHARACTERS) + self.take_line()

    def take_line(self) -> str:
        """The next line after the last block."""
        line = self._read(self._stream.readline, LIMITS["characters in a line"] + 1)
        check_file_limit("characters in a line", len(line), self.name)
        return line

    def _read(self, read: Callable[[int], str], size: int) -> str:
        try:
            text = read(size)
        except UnicodeError:
            raise TableFileError(
                f"{self.name} is not {self._stream.encoding.removesuffix('-sig')} text. Give its encoding, such as "
                "--encoding cp949 (Korean), --encoding cp1252 (Western) or --encoding utf-16, or save it as UTF-8."
            ) from None
        self._n_read += len(text)
        if self._whole:
            check_file_limit("bytes to hold at once", self._n_read, self.name)
        return text
