"""Finds a script's header, in any of its five forms, and takes it out of the text."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from msgspec import Struct

from actorq.scripts.errors import BadScript

_FENCE = re.compile(r"-{3,}\s*")
_LINE_OPENING = re.compile(r"\s*(?P<marker>#|//|--)[#/-]*\s*(?P<word>config):?\s*", re.IGNORECASE)
_MARKERS = {"#": re.compile(r"\s*#+ ?"), "//": re.compile(r"\s*/{2,} ?"), "--": re.compile(r"\s*-{2,}+(?!job\b) ?")}
_BLOCK_OPENING = re.compile(r"\s*/\*+\s*(?P<word>config):?(?:\s+(?P<rest>\w+:.*)?)?", re.IGNORECASE)
_BLOCK_MARKER = re.compile(r"^\s*\*+ ?")
_BLOCK_END = re.compile(r"\s*\*+/")
_COMMENT_START = re.compile(r"\s*(?:#|//|--|/?\*|$)")
_COMMENT = re.compile(r"\s*(?:#+|/{2,}|-{2,}) ?(?P<indent>\s*)(?:(?P<key>[\w.-]+):(?=\s|$))?.*")
_SETTING = re.compile(r"\s*\w+:(?:\s|$)")


class HeaderLines(Struct, frozen=True):
    """The header is lines `start` to `stop`, from 0. `yaml` has a line for each, and `after` is code on the last."""

    start: int
    stop: int
    yaml: list[str]
    after: str = ""


def split_header(text: str, keys: Collection[str]) -> tuple[str, str]:
    """Return the header's YAML and the body. In both, every line keeps the number that it has in the script."""
    lines = text.split("\n")
    found = _front_matter(lines) or _commented(lines)
    if found is None:
        return "", text
    _refuse_stray_settings(lines, found, keys)
    lines[found.start : found.stop] = [""] * (found.stop - found.start - 1) + [found.after]
    return "\n" * found.start + "\n".join(found.yaml), "\n".join(lines)


def _refuse_stray_settings(lines: list[str], header: HeaderLines, keys: Collection[str]) -> None:
    """Raise for a setting in the comments right after the header, as below a blank line. It would be ignored."""
    has_map = any(line[:1].isspace() and line.strip() for line in header.yaml) or "".join(header.yaml).endswith(":")
    for index, line in enumerate(lines[header.stop :], header.stop):
        if not line.strip():
            continue
        if header.after.strip() or not (comment := _COMMENT.fullmatch(line)) or _LINE_OPENING.fullmatch(line):
            return
        if comment["key"] in keys or (comment["key"] and comment["indent"] and has_map):
            raise BadScript(
                f"{comment['key']} looks like a setting, but the header has ended, after line {header.stop}. Move it "
                "into the header, which can have no blank line. If it is only a comment, reword it.",
                index + 1,
            )
        has_map = False


def _front_matter(lines: list[str]) -> HeaderLines | None:
    start = next((index for index, line in enumerate(lines) if line.strip() and not line.startswith("#!")), 0)
    if not _FENCE.fullmatch(lines[start]):
        return None
    inside = list(takewhile(lambda line: not _FENCE.fullmatch(line), lines[start + 1 :]))
    if start + 1 + len(inside) == len(lines):
        if _has_settings(inside):
            raise BadScript("The front matter never ends. Close it with a line of ---.", start + 1)
        return None
    is_banner = "".join(inside).lstrip().startswith("--")  # A title between rules, as SQL files often begin.
    return None if is_banner else HeaderLines(start, start + len(inside) + 2, ["", *inside, ""])


def _commented(lines: list[str]) -> HeaderLines | None:
    above_code = True
    for index, line in enumerate(lines):
        if opening := _LINE_OPENING.fullmatch(line) or _BLOCK_OPENING.fullmatch(line):
            found = (_line_comments if opening.re is _LINE_OPENING else _block)(lines, index, opening)
            # Further down, or in capitals, the word may be only a title in a comment.
            if (above_code and opening["word"] == "config") or _has_settings(found.yaml):
                if found.stop > len(lines):
                    raise BadScript("The header never ends. Close it with a line that starts with */.", index + 1)
                return found
        above_code = above_code and bool(_COMMENT_START.match(line))
    return None


def _line_comments(lines: list[str], start: int, opening: re.Match[str]) -> HeaderLines:
    yaml = [""]
    for line in lines[start + 1 :]:
        if not (marker := _MARKERS[opening["marker"]].match(line)):
            break
        yaml.append(line[marker.end() :])
    return HeaderLines(start, start + len(yaml), yaml)


def _block(lines: list[str], start: int, opening: re.Match[str]) -> HeaderLines:
    yaml, after = [opening["rest"] or ""], ""
    for line in lines[start + 1 :]:
        if end := _BLOCK_END.match(line):
            after = line[end.end() :]
            break
        yaml.append(_BLOCK_MARKER.sub("", line))
    return HeaderLines(start, start + len(yaml) + 1, [*yaml, ""], after)


def _has_settings(yaml: Sequence[str]) -> bool:
    return bool(_SETTING.match(next((line for line in yaml if line.strip()[:1] not in ("", "#")), "")))
