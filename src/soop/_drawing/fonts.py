"""Fonts for names that matplotlib's own font cannot write, such as Korean ones."""

import contextlib
import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.artist import Artist


def add_fallback_fonts(artist: "Artist") -> None:
    """Give each text within axes or a figure the installed fonts that it needs, after its own. rcParams stay as is."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    for text in artist.findobj(Text):
        if not text.get_text().isascii():
            lacking = _lacking(font_manager.findfont(text.get_fontproperties()), frozenset(text.get_text()) - {"\n"})
            spares = _families_with(lacking, len(font_manager.fontManager.ttflist))
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *spares])))


def _lacking(path: str, characters: frozenset[str]) -> frozenset[str]:
    from matplotlib.ft2font import FT2Font

    with contextlib.suppress(OSError):  # matplotlib's list of fonts outlives their files
        font = FT2Font(path)
        return frozenset(character for character in characters if not font.get_char_index(ord(character)))
    return characters


@functools.lru_cache(maxsize=1024)
def _families_with(characters: frozenset[str], n_fonts: int) -> tuple[str, ...]:
    """`n_fonts` only keeps the cache from hiding a font that is added later."""
    from matplotlib import font_manager

    # Last Resort claims every character, and draws a box for it.
    fonts = [font for font in font_manager.fontManager.ttflist if not font.name.startswith("Last Resort")]
    fonts.sort(key=lambda font: (font.weight != 400, "Sans" not in font.name and "Gothic" not in font.name, font.name))
    families = []
    for font in fonts:
        if characters and (rest := _lacking(font.fname, characters)) != characters:
            families.append(font.name)
            characters = rest
    return tuple(families)
