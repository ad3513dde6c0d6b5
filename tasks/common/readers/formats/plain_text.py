"""Parse plain text as one document or as a document on each line, and CNN/DailyMail's .story files."""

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

    If the file cannot be decoded, an `Unusable` error is returned and not raised, so that other files are
    still read. In a CNN/DailyMail .story file, the highlights (summary sentences) at the end are cut from the
    text. They are returned as the column `highlights` if one of the `fields` asks for it.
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
