"""Reads a function's description, and those of its parameters, from a docstring in Google, NumPy or Sphinx style."""

from __future__ import annotations

import inspect
import re

_PARAMETERS = r"Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|参数"
_OTHERS = r"Returns?|Raises|Yields|Examples?|返回值?|异常|示例"
_HEADING = re.compile(rf"^(?:({_PARAMETERS})|{_OTHERS}) *(?:[:：]|(\n-{{3,}})) *$", re.MULTILINE)
_INDENTED_LINES = re.compile(r"(?:\n+ +.*)+")
_SPHINX_FIELD = re.compile(r"^:\w[^:\n]*:(?=\s|$)", re.MULTILINE)
_SPHINX_PARAMETER = re.compile(r"^:(?:param|arg) (?:[^:\n]* )?(\w+):(.*(?:\n +.*)*)", re.MULTILINE)
_GOOGLE_PARAMETER = re.compile(r"^(\w+) *(?:\(.*?\))? *[:：](.*(?:\n +.*)*)", re.MULTILINE)
_NUMPY_PARAMETER = re.compile(r"^(\w+)(?: *:.*)?((?:\n +.*)+)", re.MULTILINE)


def read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description is the text before the first section."""
    text = inspect.cleandoc(docstring)
    headings = list(_HEADING.finditer(text))
    found = _SPHINX_PARAMETER.findall(text)
    for heading, end in zip(headings, [*(later.start() for later in headings[1:]), len(text)]):
        if heading[1]:
            indented = _INDENTED_LINES.match(text, heading.end(), end)
            section = inspect.cleandoc(indented[0] if indented else text[heading.end() : end])
            found += (_NUMPY_PARAMETER if heading[2] else _GOOGLE_PARAMETER).findall(section)
    starts = [match.start() for match in (*headings, *_SPHINX_FIELD.finditer(text))]
    return text[: min(starts, default=len(text))].strip(), {name: " ".join(said.split()) for name, said in found}
