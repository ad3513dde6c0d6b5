"""What each sentence of a response asserts. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.claims.statements import split_statements


def claimed(text, question=""):
    statements = (one for one in split_statements(text, question) if one.text and not one.is_denied)
    return [f"{one.context} {one.text.text}".lstrip() for one in statements]


@pytest.mark.parametrize(
    "text",
    [
        "Here is a short summary of the report:\n\nThe dam held.",
        "Certainly! Here's what I found: The dam held.",
        "## What happened\nThe dam held.",
        "**Main findings**\n\n* The dam held.",
        "Option 1:\nThe dam held.",
        "Outcome:\n1. The dam held.",
        "**TL;DR:** The dam held.",
        "According to the provided documents, The dam held.",
        "Passage 2 states that The dam held.",
        "The dam held [4].",
        "The dam held.[^note] I hope that helps!",
        "The dam held [1, 2][7].",
        "The dam held (see Document 3).",
        "The dam held [Source: survey.pdf].",
        "The dam held【4:0†source】.",
        "<t> The dam held . </t>",
        '<answer id="7"><h2 class=a>The dam held.</h2></answer>',
        "<ul><li>The <b>dam</b> held.</li></ul>",
        "The dam held. Feel free to ask if anything is unclear.",
        "The dam held. The report's sequel is not mentioned in the text.",
        "The dam held. The context doesn't specify its height.",
        "The dam held. There is no information about casualties.",
        "The passage does not give its age, but The dam held.",
        "The dam held.\n\n---\n\nI don't know the rest.",
        "I apologise for the mix-up, The dam held.",
        "Sure, I can help with that. Let me summarise the report. The dam held.",
        "I'm glad to tell you that The dam held.",
        "The dam held.²\n\nSources:\n[1] survey.pdf\n[2] The county's report",
        "<think>Did it burst? Perhaps in 1990.</think>The dam held.",
        "It may have burst.\n</think>\n\nThe dam held.",
        "The dam held ([Hale, 2001](https://example.org/dam)).",
        "The dam held (survey.pdf, p. 7).",
        "The [dam](https://example.org/a_(b)) *held*.",
        "The dam held.\n\n## References\n1. Hale, T. County dams, 2001\n2. https://example.org/dam",
        '{"answer": "The dam held.", "confidence": 0.8, "note": null}',
        "1. **Outcome**\n   - The dam held.\n2.",
        "The text does not give its age, yet The dam held.",
        "Hello! The dam held. Thanks!",
        "Hi Sam,\n\nThe dam held. Have a lovely day!\n\nKind regards,",
        "The dam held.\n\nBest wishes,\nSam",
        "The dam held.\n\nSource: the county handbook",
        "I understand your frustration. The dam held. Thank you so much.",
        "I understand that The dam held. Don't hesitate to ask if you need anything else.",
    ],
)
def test_markup_and_talk_are_no_claims(text):
    assert claimed(text) == ["The dam held."]


@pytest.mark.parametrize(
    "text",
    [
        "No data was lost in the outage.",
        "The data did not change.",
        "Police have no information about the driver.",
        "The minister did not say who had resigned.",
        "Three people were hurt in the crash at the bridge on the coast road:",
        "It costs 12 euros (page 4 of the menu).",
        "There is no lift.",
        "3.5 million people came.",
        "-12 degrees was the low.",
        "No.",
        "7.",
        "1901.",
        "Hail",
        "Use the <select> element.",
        "Interns don't get any holiday pay.",
        "Together they come to £90.",
        "It is longer but flatter.",
        "Ann Lee: it rained.",
        "They sell pies, soups and flapjacks.",
        "It covers 5 km².",
        "For children, the vaccine is not indicated.",
        "Feel free to park on the quay at night.",
        "Here are the two sluices that Ann built in 1950.",
        "The dam was raised by the army and its parts are:",
        "If you need any more water it is free for life.",
        "The sluice is in Kelby:",
        "Thanks to the dam, the town is dry.",
        "Dear Enemy sold a million copies.",
    ],
)
def test_a_claim_that_only_looks_like_talk_is_kept(text):
    assert claimed(text) == [text]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("I can help you claim a credit of $75 by Friday.", "claim a credit of $75 by Friday."),
        ("I'm sorry that your parcel was returned.", "your parcel was returned."),
        ("I hope you know the dam burst.", "the dam burst."),
        ("I hope this helps, and the dam leaks.", "the dam leaks."),
        ("I'm happy to offer you a free cabin.", "offer you a free cabin."),
        ("I apologise for the 3-hour delay.", "for the 3-hour delay."),
        ("Sorry to say that no refund is possible.", "no refund is possible."),
        ("Thanks for waiting while we closed your account.", "we closed your account."),
        ("Would you like the $40 upgrade?", "the $40 upgrade?"),
        ("Let me know if the 9:30 ferry suits you.", "if the 9:30 ferry suits you."),
        ("Let me explain why the dam burst.", "why the dam burst."),
        ("I'm sorry for the loss of your parcel.", "for the loss of your parcel."),
        ("<think>The dam burst.", "The dam burst."),
        ("It rained.\n\nSources:\n- survey.pdf\n- The dam was sold.", "The dam was sold."),
        ("1901. It rained.", "1901."),
        ("It rained. Source: FAQ. Repairs take months.", "Repairs take months."),
        ("It rained.\n\nSources:\n- survey.pdf\n\nRepairs take months.", "Repairs take months."),
        ("- It rained.\n  - Source: FAQ\n- Repairs take months", "Repairs take months"),
        ("Guest: Ann Lee\nReference: TD5120\nNights: 9", "TD5120"),
        ("Guest: Ann Lee\nReference: TD5120\nNights: 9", "Nights: 9"),
        ("## Cause: Cracked Sluice\nIt rained.", "Cause: Cracked Sluice"),
        ("<reasoning>The dam burst.</reasoning>", "The dam burst."),
        ("It says:\n```\nOne\fTwo\u2028Three\fThe dam burst.\n```", "The dam burst."),
        ("Do you need a permit? No permit is needed.", "No permit is needed."),
        ("Here is how the mayor stole the funds:", "Here is how the mayor stole the funds:"),
        ("The dam burst:", "The dam burst:"),
        ("The dam is unsafe for the following reasons:", "The dam is unsafe for the following reasons:"),
        ("## Dam Bursts Above Kelby\nI hope this helps. It rained.", "Dam Bursts Above Kelby"),
        ("**Mayor Arrested**\nIt rained.", "Mayor Arrested"),
        ("**1962**\nIt rained.", "1962"),
        ("It rained (passage 2 says the dam burst).", "the dam burst"),
        ("I can't find your booking because it expired.", "it expired."),
        ("I cannot say more, as the office shut.", "the office shut."),
        ("The text does not give the date and the dam burst.", "the dam burst."),
        ("The dam burst, the cause is not stated.", "The dam burst"),
        ("The dam held and its builder is not mentioned.", "The dam held"),
        ("The text does not name the dam, which is unsafe.", "which is unsafe."),
    ],
)
def test_a_claim_inside_talk_is_judged(text, claim):
    assert any(claim in statement for statement in claimed(text))


@pytest.mark.parametrize(
    "text",
    [
        "I can help you with your booking.",
        "I'm sorry to hear that.",
        "Thank you for your patience!",
        "I hope this answers your question.",
        "Let me know if you are still having trouble.",
        "Would you like me to look up the timetable?",
        "Is there anything else I can help you with today?",
        "If you have any more questions, feel free to ask.",
        "Here is a summary of the report in 50 words:",
        "Here is how to peel hard-boiled eggs:",
        "To grow an indoor potted fern, follow these steps:",
        "Here are 3 ways to clean a cast iron pan:",
        "The text does not give the date, the place and the ticket prices.",
        "The date, place and cause are not stated.",
    ],
)
def test_talk_that_only_names_a_topic_claims_nothing(text):
    assert claimed(text) == []


def test_a_short_item_is_judged_with_the_words_that_open_its_list():
    text = "The plan excludes:\n- Fire\n- It is cheap.\n- Theft\n\nIt rained.\n- Hail"
    assert claimed(text) == [
        "The plan excludes: Fire",
        "It is cheap.",
        "The plan excludes: Theft",
        "It rained.",
        "Hail",
    ]
    assert claimed("### Tern\n- Berths: 4\n### Gull\n- Berths: 2") == ["Tern: Berths: 4", "Gull: Berths: 2"]
    assert claimed("Follow these steps:\n1. Rinse it") == ["Rinse it"]


def test_a_response_that_is_all_in_bold_is_no_heading():
    assert claimed("**The dam burst**") == ["The dam burst"]
    assert claimed("**1962**\n\nI hope this helps.") == ["1962"]


def test_items_in_bold_are_claims():
    assert claimed("- **Built of clay**\n- **Burst twice**\n- Mended") == [
        "Built of clay",
        "Burst twice",
        "Mended",
    ]


@pytest.mark.parametrize("joint", [", and the dam burst", ", it burst in May", "; the dam burst"])
def test_a_claim_after_a_silence_is_kept(joint):
    (rest,) = claimed(f"The text does not give the date{joint}.")
    assert "burst" in rest
    assert "date" not in rest


@pytest.mark.parametrize(
    "refusal",
    [
        "I didn't find anything on that.",
        "I was not able to locate it.",
        "Unfortunately, I was unable to find its age.",
        "No matching passages were retrieved.",
        "This cannot be answered from the documents.",
        "None of the sources mention its height.",
        "I'm sorry, but I can't help with this.",
        "The text does not give its age, and there is no information about its height.",
        "Without more information, it cannot be determined how old it is.",
        "N/A",
    ],
)
def test_a_refusal_claims_nothing(refusal):
    assert claimed(refusal) == []


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        (
            "| Boat | Berths | Galley |\n|---|---|---|\n| **Tern** | 4 | ✓ |\n| Gull | 4 | Not specified |",
            ["Tern, Berths: 4", "Tern, Galley: yes", "Gull, Berths: 4"],
        ),
        ("| # | Boat | Berths |\n|-|-|-|\n| 1 | Tern | 4 |", ["Tern, Berths: 4"]),
        (
            '```json\n[{"boat": "Tern", "hasGalley": false},'
            ' {"boat": "Gull", "flags": ["red", "blue"]}]\n```',
            ["boat: Tern", "Tern, has galley: no", "boat: Gull", "flags: red", "flags: blue"],
        ),
    ],
)
def test_each_cell_and_field_is_a_statement_about_its_row(text, statements):
    assert claimed(text) == statements


def test_the_cells_of_a_row_share_its_span():
    text = "| Boat | Berths | Crew |\n|---|---|---|\n| Tern | 4 | 4 |"
    first, second = split_statements(text)
    assert (text[slice(*first.span)], second.span) == ("Tern | 4 | 4", first.span)
    assert [first.text.span[0], second.text.span[0]] == [text.index("4"), text.rindex("4")]


@pytest.mark.parametrize(
    ("question", "answer", "statements"),
    [
        ("Who painted the mural?", "Edda Roos", ["Who painted the mural? Edda Roos"]),
        ("I was there. When was the pier built? Thanks!", "1887.", ["When was the pier built? 1887."]),
        ("pier length", "40 m", ["pier length? 40 m"]),
        ("Which menu has it?", "Help", ["Which menu has it? Help"]),
        ("Where does it land?", "**Mull**\n\nRain fell.", ["Where does it land? Mull", "Rain fell."]),
        ("When was the pier built?", "The pier was built in 1887.", ["The pier was built in 1887."]),
        ("Can visitors park here?", "No, they can't.", ["Can visitors park here? No."]),
        ("Is parking free?", "Yes, that's right. Enjoy your day!", ["Is parking free? Yes."]),
        ("True or false: the pier is iron.", "True", ["the pier is iron."]),
        ("The pier is iron. True or false?", "False.", ["It is false that The pier is iron."]),
        ("What is it made of?\nA. Oak\nB. Iron", "B", ["What is it made of? Iron"]),
        ("What is it made of? (a) oak (b) iron", "The correct answer is (a).", ["What is it made of? oak"]),
        (
            "What is it made of? 1) Oak 2) Iron",
            "Option 2. The rails rusted.",
            ["What is it made of? Iron", "The rails rusted."],
        ),
        (
            "What is it made of? A) Oak B) Iron",
            "A, B",
            ["What is it made of? Oak", "What is it made of? Iron"],
        ),
        (
            "What is it made of? A) Oak B) Iron",
            "The rails rusted. So the answer is B.",
            ["The rails rusted.", "What is it made of? Iron"],
        ),
        ("What is it made of? A) Oak B) Iron", "I think the answer is A.", ["What is it made of? Oak"]),
        ("What is it made of? A) Oak B) Iron", "B) Iron", ["What is it made of? Iron"]),
        ("How much is the toll?", "It costs £2.", ["How much is the toll? It costs £2."]),
        ("Who built it?", "That would be Dr Roos.", ["Who built it? That would be Dr Roos."]),
        ("How many piers?", "12. The rails rusted.", ["How many piers? 12.", "The rails rusted."]),
        ("So parking is free?", "Yes. Hope that helps!", ["So parking is free? Yes."]),
        ("Is parking free?", "Of course!", ["Is parking free? Yes."]),
        ("Where is it?", '{"town": "Oban"}', ["Where is it? town: Oban"]),
        ("How many piers?\n1. 2\n2. 5", "2", ["How many piers? 2"]),
        ("What is it made of? A) Oak B) Iron", "A storm wrecked it.", ["A storm wrecked it."]),
    ],
)
def test_a_short_answer_is_read_with_its_question(question, answer, statements):
    assert claimed(answer, question) == statements


@pytest.mark.parametrize(
    ("question", "answer", "denied"),
    [
        ("", "The text does not say how long the pier is.", "The text tells us how long the pier"),
        ("", "The ticket price is not mentioned in the passages.", "The text tells us The ticket price"),
        ("Is parking free?", "Yes, the car park was resurfaced.", "Is parking free? No."),
        ("Is parking free?", "The car park was resurfaced. So yes.", "Is parking free? No."),
    ],
)
def test_an_abstention_or_an_explained_reply_denies_a_statement(question, answer, denied):
    found = [one for one in split_statements(answer, question) if one.is_denied]
    assert [f"{one.context} {one.text.text}" for one in found] == [denied]


def test_an_amount_that_an_abstention_takes_for_granted_is_judged_unless_it_was_asked_about():
    answer = "I have no information about the $90 fee."
    assert claimed(answer) == ["the $90 fee"]
    assert claimed(answer, "What is this $90 charge?") == []
    assert claimed("The text does not say whether it costs $90.") == []


PIECES = [
    "<t>",
    "**",
    "[1]",
    "\n",
    "- ",
    "Here is",
    ":",
    "The text does not say",
    " but ",
    "Ann",
    ".",
    " ",
    "é",
    "# ",
    "|a|b|\n|-|-|\n",
    "```",
    "\\*",
    "&amp;",
    "\r",
    "\0",
    "\f",
    "1. ",
    "> ",
    "`",
    "</think>",
    '{"a": 1}',
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join).filter(str.strip))
def test_statements_are_in_order_and_their_words_come_from_within_them(text):
    done = 0
    for one in split_statements(text):
        assert done <= one.span[0] < one.span[1] <= len(text)
        done = one.span[0]
        if one.text:
            assert one.span[0] <= one.text.span[0] < one.text.span[1] <= one.span[1]
