"""Parse and edit dependency trees in the JSON of the National Institute of Korean Language (NIKL).

The root's head is -1 in this format. Each arc is stored twice, as a word's `head` and in that head's
`dependent` list. Where the two disagree, `head` is used.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.treebank.sentences import Broken, Changes, Edit, Sentence, Word, check_tree

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_FLAT_OBJECT = re.compile(rf'{_STRING}|(\{{(?:[^{{}}"]++|{_STRING})*+\}})')
_MEMBER = re.compile(rf"({_STRING})\s*:\s*({_STRING}|\[[^\]]*\]|[^\s,}}]+)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LAYOUT = "{document: [{sentence: [{id, DP: [{word_id, word_form, head, label}]}]}]}"


def as_unicode(value: Any) -> str:
    """Convert a JSON value to a string, replacing lone surrogates, which UTF-8 cannot store."""
    return _SURROGATE.sub("\ufffd", "" if value is None else str(value))


def _integer(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"-?[0-9]{1,9}", str(value)) else None


def _relisted(old: str, gained: set[int], lost: set[int]) -> str:
    """Edit the JSON text of a list of word ids, such as "[1, 4]", keeping its style of spacing.

    The ids in `gained` are added, and those in `lost` are removed.
    """
    ids = {int(number) for number in re.findall(r"\d+", old)}
    if (wanted := (ids | gained) - lost) == ids:
        return old
    if not (ids and wanted):
        return json.dumps(sorted(wanted))
    opening, *_, closing = parts = re.split(r"\d+", old)
    separator = parts[1] if len(parts) > 2 else f",{opening[1:] or ' '}"
    return opening + separator.join(map(str, sorted(wanted))) + closing


class Nikl:
    """Reads and edits the dependency trees (the `DP` lists) in a JSON file of the Korean NIKL corpus."""

    def __init__(self, text: str) -> None:
        self.text = text

    def _places(self) -> Iterator[tuple[int, tuple[int, int]]]:
        """Yield the line number and character span of each word's JSON object in the file.

        The raw text is scanned, because `json.loads` does not report positions.
        """
        line, counted = 1, 0
        for match in _FLAT_OBJECT.finditer(self.text):
            if match[1] and '"word_id"' in match[1]:
                line, counted = line + self.text.count("\n", counted, match.start()), match.start()
                yield line, match.span()

    def _load(self) -> list[Any]:
        """Parse the JSON, and return a (sentence id, words) pair for each sentence.

        Each word is a tuple of its `word_id`, whether its head is a number, and the `Word` itself.
        """
        places = self._places()

        def compact(entry: dict[str, Any]) -> Any:
            if "word_id" in entry:
                line, place = next(places)
                head = _integer(entry.get("head"))
                form, label = as_unicode(entry.get("word_form")), as_unicode(entry.get("label")).strip()
                word = Word(line, form, "_", "_", "_", "_", 0 if head == -1 else head or 0, label, place)
                return _integer(entry["word_id"]), head is not None, word
            # Only a sentence's "DP" list (the dependency parse) is needed. To save memory, drop the "word"
            # list, which makes up half of a large file. Objects with the key "begin" are items of the "word"
            # list.
            return (
                None if "begin" in entry else {name: value for name, value in entry.items() if name != "word"}
            )

        try:
            corpus = json.loads(self.text, object_hook=compact)
            sentences = [sentence for document in corpus["document"] for sentence in document["sentence"]]
            sentences = [(sentence.get("id"), sentence.get("DP")) for sentence in sentences]
        except json.JSONDecodeError as error:
            raise SilversmithError(
                f"line {error.lineno}: not valid JSON ({error.msg}). Mend it there."
            ) from error
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError, StopIteration) as error:
            raise SilversmithError(f"not NIKL's layout of JSON, which is {_LAYOUT}.") from error
        return sentences

    def sentences(self) -> Iterator[Sentence | Broken]:
        line = 1
        for count, (name, entries) in enumerate(self._load(), 1):
            sent_id = as_unicode(name) or str(count)
            if not (
                isinstance(entries, list) and entries and all(isinstance(entry, tuple) for entry in entries)
            ):
                yield Broken(line, sent_id, "the next sentence has no DP list of entries with a word_id")
                continue
            entries.sort(key=lambda entry: entry[0] or 0)
            for expected, (number, has_head, word) in enumerate(entries, 1):
                line = word.line
                if number != expected or not has_head:
                    cause = (
                        f"the word_id is {number} where {expected} is expected"
                        if has_head
                        else "the head is no number"
                    )
                    yield Broken(line, sent_id, cause)
                    break
            else:
                yield check_tree(sent_id, [word for _, _, word in entries])

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        """Yield the text replacements that write corrected heads and labels into the JSON.

        When a word gets a new head, its id also moves from the old head's `dependent` list to the new head's.
        """
        moved = {
            number: head for number, (head, _) in changes.items() if head != sentence.words[number - 1].head
        }
        for number, word in enumerate(sentence.words, 1):
            gained = {other for other, head in moved.items() if head == number}
            lost = {other for other in moved if sentence.words[other - 1].head == number}
            head, label = changes.get(number, (word.head, word.label))
            for member in _MEMBER.finditer(self.text, *word.place):
                name, old = member.groups()
                if name == '"head"' and head != word.head:
                    yield member.span(2), re.sub(r"-?\d+", str(head or -1), old)
                elif name == '"label"' and label != word.label:
                    yield member.span(2), json.dumps(label, ensure_ascii=False)
                elif name == '"dependent"' and old.startswith("[") and (gained or lost):
                    yield member.span(2), _relisted(old, gained, lost)
