"""Cuts SQL into `--job` pieces and statements. Strings, quoted names and comments are never looked into."""

import re

from msgspec import Struct

_TOKEN = r"""(?sx)
      (?P<cut> --job(?!\S) )
    | (?P<blank> \s+ | --[^\n]* | %s )
    | [eE]'(?:[^'\\]|\\.|'')*+' | '[^']*' | "[^"]*" | `[^`]*`
    | (?P<tag> \$(?:[^\W\d]\w*)?\$ ) .*? (?P=tag)
    | (?<![:\w\])]) :(?P<parameter> [^\W\d]\w* )
    | \.?\w[\w$]*  # With its dot, the column in NEW.end is no keyword.
    | .
    """
# PostgreSQL's comments nest, and eight levels will do. Other databases end one at the first */.
_NESTED_COMMENT = r"/\*(?:(?!/\*|\*/).|" * 8 + "(?!)" + r")*+\*/" * 8
_ROUTINES = {"TRIGGER", "FUNCTION", "PROCEDURE"}


class Statement(Struct):
    """`texts` has the SQL before, between and after the `parameters`. `words` are its first few, in capitals."""

    texts: list[str]
    parameters: list[str]
    words: list[str]

    def render(self, paramstyle: str) -> str:
        """The SQL with the placeholders of a driver that has this DB-API `paramstyle`."""
        if not self.parameters:
            return self.texts[0]
        if paramstyle in ("format", "pyformat"):
            return "%s".join(text.replace("%", "%%") for text in self.texts)
        marks = ["?" if paramstyle == "qmark" else f":{number}" for number in range(1, len(self.texts))]
        return "".join(text + mark for text, mark in zip(self.texts, [*marks, ""], strict=True))


def split_pieces(body: str, dialect: str = "") -> list[list[Statement]]:
    """Pieces and statements that hold nothing but comments are left out."""
    pieces: list[list[Statement]] = [[]]
    statement, parts, depth = Statement([], [], []), list[str](), 0
    comment = _NESTED_COMMENT if dialect == "postgresql" else r"/\*.*?\*/"
    for token in re.finditer(_TOKEN % comment, f"{body}\n--job"):
        text = token[0]
        if token["cut"] or (text == ";" and depth <= 0):
            if statement.words:
                statement.texts.append("".join(parts))
                pieces[-1].append(statement)
            if token["cut"]:
                pieces.append([])
            statement, parts, depth = Statement([], [], []), [], 0
        elif token["parameter"]:
            statement.texts.append("".join(parts))
            statement.parameters.append(token["parameter"])
            parts = []
        else:
            parts.append(text)
            if not token["blank"]:
                if len(statement.words) < 4:
                    statement.words.append(text.upper())
                depth += _nesting(statement, text.upper())
    return [piece for piece in pieces if piece]


def _nesting(statement: Statement, word: str) -> int:
    """A semicolon ends nothing inside brackets, or inside the BEGIN and END of a trigger or function."""
    if word in ("BEGIN", "CASE", "END") and statement.words[0] == "CREATE" and _ROUTINES.intersection(statement.words):
        return -1 if word == "END" else 1
    return {"(": 1, ")": -1}.get(word, 0)
