"""A finished race as a picture: how many times as fast as the best Python peer actorq was in each case."""

import math
from html import escape

from benchmarks.metrics import BEST_PEER, METRICS, Results

_WIDTH, _LABELS, _ROW, _TOP = 760, 290, 21, 40
_TICKS = (0.01, 0.1, 1, 10, 100)


def as_svg(results: Results) -> str:
    ratios = {metric.title: metric.advantage(results, "actorq", BEST_PEER) for metric in METRICS if metric.must}
    bars = sorted(((ratio, title) for title, ratio in ratios.items() if ratio), reverse=True)
    bottom = _TOP + _ROW * len(bars)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_WIDTH / 2, 22, f"actorq's speed, as a multiple of {BEST_PEER}'s", "middle", 'font-weight="bold"'),
    ]
    for tick in _TICKS:
        parts.append(f'<path d="M{_x(tick):.0f} {_TOP}V{bottom}" stroke="{"#444" if tick == 1 else "#ddd"}"/>')
        parts.append(_text(_x(tick), bottom + 16, f"{tick:g}x", "middle"))
    for row, (ratio, title) in enumerate(bars):
        y, colour = _TOP + _ROW * (row + 0.5), "#2563eb" if ratio >= 1 else "#d97706"
        parts += [
            _text(_LABELS - 12, y + 4, title.replace("`", ""), "end"),
            f'<path d="M{_x(1):.0f} {y}H{_x(ratio):.0f}" stroke="{colour}" stroke-width="{_ROW - 7}"/>',
            _text(_x(max(ratio, 1)) + 6, y + 4, f"{ratio:.2g}x", "start"),
        ]
    size = f'width="{_WIDTH}" height="{bottom + 28}" font-family="sans-serif" font-size="13" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def _x(ratio: float) -> float:
    least, most = _TICKS[0], _TICKS[-1]
    share = math.log(min(max(ratio, least), most) / least) / math.log(most / least)
    return _LABELS + share * (_WIDTH - _LABELS - 50)


def _text(x: float, y: float, words: str, anchor: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'
