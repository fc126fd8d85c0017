"""Reads a YAML file as a tree of text with line numbers, within limits on its size."""

import re
from pathlib import Path

import yaml

from shaftwatch.errors import InputError

MOST_BYTES = 2**20
MOST_DEPTH = 32
NULL_TAG = "tag:yaml.org,2002:null"

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # a PyYAML built from source may lack libyaml
_SLIPS = {  # what a syntax error on or just after such a line really is
    rb" *\t": "the line is indented with a tab, which YAML forbids. Use spaces",
    rb"[^#]*\xc2\xa0": "the line holds a no-break space, as text copied from a page can. Retype its spaces",
    rb"```": "this is a Markdown fence, not YAML. Remove it and the closing one",
}


def read_document(path: Path) -> yaml.Node:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's name and permissions.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over 1 MiB, the limit for a configuration. Check that it is the right file.")
    try:
        _check_depth(path, content)
        documents: list[yaml.Node] = [node for node in yaml.compose_all(content, _Loader) if node.tag != NULL_TAG]
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(path, content, error)) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not plain text in UTF-8 or UTF-16. Save it as UTF-8.") from error
    if not documents:
        raise InputError(f"{path} holds no settings. Check that it is the right file, and that it was saved.")
    if len(documents) > 1:
        line = documents[1].start_mark.line + 1
        raise InputError(f"{path}, line {line}: a second document starts here. Remove the --- above it.")
    return documents[0]


def _check_depth(path: Path, content: bytes) -> None:
    """libyaml builds its tree by recursion in C, where too deep a file is a crash and not an exception."""
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH:
            raise InputError(f"{path} is nested over {MOST_DEPTH} levels deep. Check its brackets and indentation.")


def _syntax_message(path: Path, content: bytes, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    for number, text in list(enumerate(content.splitlines(), 1))[max(line - 1, 0) : line + 1]:
        for pattern, cause in _SLIPS.items():
            if re.match(pattern, text):
                return f"{path}, line {number}: {cause}."
    began = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    return (
        f"{path}, line {line + 1}: this is not valid YAML ({error.problem}{began}). "
        "Check the indentation, brackets and quotes here and on the line above, and put a space after each colon."
    )
