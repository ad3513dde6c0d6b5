"""Parse plain text files, including CNN/DailyMail's .story files. A document is a whole file or one line."""

import re
from collections.abc import Sequence
from typing import IO, Any

from silversmith.tasks.common.readers import decoding
from silversmith.tasks.common.readers.columns import MAX_CHARACTERS, Field, Unusable, missing_column
from silversmith.tasks.common.readers.formats import Parsed
from silversmith.tasks.common.readers.opening import File


def parse_lines(stream: IO[str], file: File) -> Parsed:
    """Yield each non-blank line as a document."""
    numbered = enumerate(decoding.bounded_lines(stream, file), 1)
    return ((number, line.rstrip("\r\n")) for number, line in numbered if line.strip())


def parse_document(stream: Any, file: File, fields: Sequence[Field]) -> str | dict[str, str] | Unusable:
    """Read a whole text file as one document.

    If the file cannot be decoded, return (not raise) an `Unusable` error, so that other files are still read.

    A CNN/DailyMail .story file ends in summary sentences, called highlights, which are removed from the text.
    If `fields` includes the highlights, return a dict with the keys "text" and "highlights".
    """
    try:
        text = stream.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        line = decoding.first_undecodable_line(file, stream.encoding)
        return Unusable(
            f"not {decoding.encoding_name(stream.encoding)} at line {line}: save it {decoding.ENCODING_FIX}"
        )
    if file.suffix != ".story":
        return text
    story, *highlights = re.split(r"(?m)^@highlight\s*$", text)
    columns = {"text": story, "highlights": "\n".join(map(str.strip, highlights))}
    wants_highlights = any(field.matches(["highlights"]) for field in fields)
    return columns if wants_highlights and not missing_column(fields, list(columns)) else story
