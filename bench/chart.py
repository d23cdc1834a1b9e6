"""Ratios as bars on a logarithmic scale, in SVG."""
import html
import math

from harness import Ratio

UNITS = {"changes/s", "records/s", "rows/s", "messages/s", "B/s"}
LABELS_WIDTH, DECADE_WIDTH, ROW_HEIGHT, LEAST = 400, 130, 26, 0.1


def x_of(value: float) -> int:
    return round(LABELS_WIDTH + DECADE_WIDTH * math.log10(max(value, LEAST) / LEAST))


def bar(ratio: Ratio, top: int) -> str:
    colour = "#2b6cb0" if ratio.value >= ratio.target else "#dd8a2e"
    baseline = top + 14
    return (
        f'<text x="{LABELS_WIDTH - 8}" y="{baseline}" text-anchor="end">'
        f'{html.escape(ratio.name)}</text>\n'
        f'<rect x="{LABELS_WIDTH}" y="{top}" width="{x_of(ratio.value) - LABELS_WIDTH}" '
        f'height="18" fill="{colour}"/>\n'
        f'<path d="M{x_of(ratio.target)} {top - 2}v22" stroke="black" stroke-width="2"/>\n'
        f'<text x="{x_of(max(ratio.value, ratio.target)) + 6}" y="{baseline}">'
        f'{ratio.value:.2f}x</text>\n')


def draw(ratios: list[Ratio]) -> str:
    height = ROW_HEIGHT * (len(ratios) + 2)
    bars = "".join(bar(ratio, ROW_HEIGHT * (row + 1) + 10) for row, ratio in enumerate(ratios))
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{x_of(500)}" height="{height}" '
            'font-family="sans-serif" font-size="13">\n'
            '<rect width="100%" height="100%" fill="white"/>\n'
            '<text x="10" y="20">Times the rate of the peer, on a logarithmic scale. '
            f'A black mark is the target.</text>\n{bars}</svg>\n')
