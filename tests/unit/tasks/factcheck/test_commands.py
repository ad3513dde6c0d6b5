"""Reading the file of --source."""

import pytest

from silversmith.tasks.factcheck.commands import _source
from silversmith.tasks.factcheck.config import LocalCheck


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("a.json", '{"city": "Oban", "reviews": [{"text": "Good food."}]}', None),
        ("a.json", '["One.", "Two."]', ["One.", "Two."]),
        ("a.json", '{"id": 3, "text": "One."}', "One."),
        ("a.csv", "port,berths\nOban,4\n", None),
        ("a.csv", "id,text\n3,One.\n", "One."),
    ],
)
def test_a_source_file_is_data_unless_it_has_a_column_of_text(tmp_path, name, content, source):
    (file := tmp_path / name).write_text(content)
    assert _source(str(file), LocalCheck())["text"] == (source or content)
