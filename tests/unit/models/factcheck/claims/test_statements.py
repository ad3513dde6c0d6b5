"""What each sentence of a response asserts. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.claims.statements import split_statements


def claimed(text):
    return [one.assertion.text for one in split_statements(text) if one.assertion]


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
        "| Finding |\n|---|\n The dam held.",
        "1. **Outcome**\n   - The dam held.\n2.",
        "The text does not give its age, yet The dam held.",
        "The dam held and its builder is not mentioned.",
        "Hello! The dam held. Thanks!",
        "Hi Sam,\n\nThe dam held. Have a lovely day!\n\nKind regards,",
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
        ("I'm sorry for the loss of your parcel.", "for the loss of your parcel."),
        ("I apologise for the 3-hour delay.", "for the 3-hour delay."),
        ("Sorry to say that no refund is possible.", "no refund is possible."),
        ("Thanks for waiting while we closed your account.", "for waiting while we closed your account."),
        ("Would you like the $40 upgrade?", "the $40 upgrade?"),
        ("Let me know if the 9:30 ferry suits you.", "if the 9:30 ferry suits you."),
        ("Let me explain why the dam burst.", "why the dam burst."),
        ("Do you need a permit? No permit is needed.", "No permit is needed."),
        ("Here is how the mayor stole the funds:", "Here is how the mayor stole the funds:"),
        ("The dam burst:", "The dam burst:"),
        ("The dam is unsafe for the following reasons:", "The dam is unsafe for the following reasons:"),
        ("## Dam Bursts Above Kelby\nI hope this helps. It rained.", "Dam Bursts Above Kelby"),
        ("**Mayor Arrested**\nIt rained.", "Mayor Arrested"),
        ("**1962**\nIt rained.", "1962"),
        ("It rained (passage 2 says the dam burst).", "It rained (the dam burst)."),
        ("I can't find your booking because it expired.", "it expired."),
        ("I cannot say more, as the office shut.", "the office shut."),
        ("The text does not give the date and the dam burst.", "the dam burst."),
        ("The dam burst, the cause is not stated.", "The dam burst."),
        ("The text does not name the dam, which is unsafe.", "which is unsafe."),
    ],
)
def test_only_the_talk_is_dropped_and_the_rest_is_judged(text, claim):
    assert claim in claimed(text)


@pytest.mark.parametrize(
    "text",
    [
        "I can help you with your booking.",
        "I'm sorry to hear that.",
        "Thank you for your patience!",
        "I hope this answers your question.",
        "Let me know if the printer on your desk is still offline.",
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
        "The plan excludes Fire",
        "It is cheap.",
        "The plan excludes Theft",
        "It rained.",
        "Hail",
    ]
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
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join).filter(str.strip))
def test_statements_are_in_order_and_their_words_come_from_within_them(text):
    done = 0
    for one in split_statements(text):
        assert done <= one.span[0] < one.span[1] <= len(text)
        done = one.span[1]
        if one.assertion:
            start, end = one.assertion.origin((0, len(one.assertion.text)))
            assert one.span[0] <= start < end <= one.span[1]
