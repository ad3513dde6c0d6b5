"""The texts are model-written."""

import pytest

from silversmith.models.text.language import is_english


@pytest.mark.parametrize(
    "text",
    [
        "The council voted to rebuild the wall.",
        "1901",
        "No.",
        "αβ",
        "",
        "Jean-Pierre de la Fontaine",
        "Kim Min-su (김민수) runs the harbour office in Busan.",
        "Plasmodium vivax and Aedes aegypti in vitro",
        "They serve coq au vin, soupe à l'oignon, tarte aux pommes and crème brûlée.",
        "THE HARBOUR OFFICE IS CLOSED ON MONDAYS",
        "Deutsch Español Français 한국어 Русский " * 9 + "The harbour office opens at nine. " * 200,
    ],
)
def test_english_names_and_numbers_pass(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "의회는 방파제를 다시 짓기로 했다",
        "港口办公室周一关闭。",
        "Порт закрыт.",
        "Le bureau du port est fermé le lundi.",
        "La oficina del puerto cierra los lunes.",
        "Der Rat hat beschlossen, die Mauer im Hafen neu zu bauen.",
        "LE BUREAU DU PORT EST FERMÉ LE LUNDI",
    ],
)
def test_one_sentence_of_another_language_does_not(text):
    assert not is_english(text)
