"""How a conversation is drawn, in Chromium."""

import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from oloproof import CaseResult
from oloproof_reports import parts

PHONE = {"width": 360, "height": 700}

ANSWER = """\
# Your plans
| Plan | Price | A very long heading indeed | Anotherverylongheading |
| --- | --- | --- | --- |
| **Team** | `$20` | yes | no |

3. third

```sh
oloproof run --a-very-long-option --that-does-not-fit --on-a-phone
```
<img src=x onerror=alert(1)> <script>alert(2)</script> &#x202e;
![a chart](https://example.invalid/c.png) [docs](https://example.invalid/d) [x](javascript:alert(3))

[aside]: unseen
"""


def test_markdown_is_rendered_harmlessly_with_its_source_one_click_away(visit, chats):
    page = visit(chats([ANSWER]).report("html"), viewport=PHONE)
    answer = page.locator(".block.output")
    expect(answer.locator("td strong")).to_have_text("Team")
    expect(answer.locator("td code")).to_have_text("$20")
    expect(answer.locator("ol")).to_have_attribute("start", "3")
    shown = answer.inner_text()
    assert "|" not in shown
    assert "`" not in shown
    for kept in ("<script>alert(2)", "[image: a chart]", "example.invalid/d", "unseen", "\\u202e"):
        assert kept in shown
    expect(answer.locator("img, script, a, h1")).to_have_count(0)
    assert page.locator("#case").evaluate("pane => pane.scrollWidth <= pane.clientWidth")

    answer.get_by_role("button", name="source").click()
    expect(answer.locator("table")).to_be_hidden()
    expect(answer.locator(".text")).to_be_visible()
    assert answer.locator(".text").text_content() == ANSWER


def test_json_and_markdown_that_nests_too_deep_are_shown_as_written(visit, chats):
    answers = ['{"sum": "2*3*4"}', "> " * 40 + "deep", "*a " * 2000 + "b* " * 2000]
    page = visit(chats(answers).report("html"))
    assert page.locator(".block.output .said").all_text_contents() == answers


MARKS = ["*", "**", "_", "`", "```\n", "\n", "\n\n", "> ", "- ", "# ", "|", "\n|-|\n", "~~", " "]
LINKS = ["[", "]", "](", ")", "![", "<", ">", "<b>", "<http://a.invalid>", "&lt;", "\\", "word"]
TAGS = {"p", "h6", "ul", "ol", "li", "blockquote", "pre", "code", "em", "strong", "s", "u", "br"}
TAGS |= {"hr", "span", "small", "table", "thead", "tbody", "tr", "th", "td"}


@given(st.lists(st.sampled_from(MARKS + LINKS), max_size=40).map("".join))
def test_any_markdown_gives_only_harmless_elements(text):
    _, answer = parts.transcript(CaseResult(id="c", input="", output=text))["blocks"]
    assert answer["text"] == text
    nodes = list(answer.get("markup", ()))
    while nodes:
        tag, *children = nodes.pop()
        assert tag in TAGS
        assert [child for child in children if isinstance(child, dict)] in ([], [{"start": 1}])
        nodes += [child for child in children if isinstance(child, list)]


ARABIC = "Python هي لغة برمجة سهلة، وهي مجانية."
LEFT_EDGE_OF = """(block, word) => {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range();
  range.setStart(walker.currentNode, walker.currentNode.data.indexOf(word));
  range.setEnd(walker.currentNode, range.startOffset + word.length);
  return range.getBoundingClientRect().left;
}"""


def test_each_paragraph_and_code_block_has_its_own_direction(visit, chats):
    text = (
        f"{ARABIC}\n\n```\nsay('مرحبا بكم جميعا');\n```\n\n"
        "شكرا means thanks in English.\n\n"
        "اكتب `one two three four()` هنا"
    )
    page = visit(chats([{"asked": text, "answer": text}]).report("html"))
    left_to_right = [("مجانية", "Python"), ("say", ";"), ("شكرا", "thanks"), ("هنا", "اكتب")]
    for block in (page.locator(".block.input"), page.locator(".block.output")):
        for left, right in [*left_to_right, ("four", "()")]:
            assert block.evaluate(LEFT_EDGE_OF, left) < block.evaluate(LEFT_EDGE_OF, right), left


def test_speech_and_calls_come_in_the_order_in_which_they_happened(visit, airline):
    page = visit(airline, "#case=airline-17&turn=2")
    expect(page.locator(".fault")).to_have_attribute("data-turn", "2")
    styles = page.locator(".fault .block").evaluate_all("all => all.map((b) => b.classList[1])")
    assert " ".join(styles) == "input output detail detail output detail detail detail output"


def test_calls_are_all_there_and_folded_unless_their_result_is_an_error(visit, airline):
    page = visit(airline, "#case=airline-0")
    cases = json.loads(page.locator("#data").text_content())
    labels = [block["label"] for case in cases for block in case["sides"][0]["blocks"]]
    assert sum(label.startswith("tool ") for label in labels) == 282
    call = page.locator("details", has_text="tool get_user_details").first
    expect(call.locator("pre")).to_be_hidden()
    call.locator("summary").click()
    assert '{\n  "user_id": "mia_li_3668"\n}' in call.locator("pre").inner_text()
    failed = page.locator('[data-turn="6"] details[open]')
    expect(failed.locator("summary")).to_contain_text("Error: payment amount does not add up")


def test_a_failed_call_is_open(visit, chats):
    calls = [{"name": "look", "result": "ok"}, {"name": "pay", "error": "card declined"}]
    page = visit(chats([{"answer": "Sorry.", "tool_calls": calls}]).report("html"))
    expect(page.locator("pre:visible")).to_have_text("error: card declined")


def test_a_system_prompt_is_folded_prose_with_its_own_direction(visit, chats):
    page = visit(chats([{"system": ARABIC, "answer": "Yes."}]).report("html"))
    prompt = page.locator("details", has_text="system").locator(".text")
    expect(prompt).to_be_hidden()
    expect(prompt.locator(".line")).to_have_attribute("dir", "rtl")


def test_a_turns_passages_are_there_to_unfold(chats, visit):
    passages = [{"id": "p1", "title": "Hours", "text": "We open at nine."}]
    page = visit(chats([{"answer": "At nine.", "passages": passages}]).report("html"))
    passage = page.locator("#case [data-turn='1'] details")
    expect(passage.locator("summary")).to_contain_text("p1")
    passage.locator("summary").click()
    expect(passage.locator(".text")).to_contain_text("We open at nine.")


def test_the_agent_examples_report_shows_the_wrong_argument(cli, monkeypatch, visit):
    cli("init", "--example", "agent", "demo")
    monkeypatch.chdir("demo")
    cli("run", "--report", "report.html", code=1)
    page = visit(Path("report.html").read_text(encoding="utf-8"))
    mistake = 'cancel_booking: booking_id is "B103", expected "B104"'
    expect(page.locator("header")).to_contain_text(mistake)
    page.click("#start")
    opened = page.locator("#case .fault details[open]")
    expect(opened).to_contain_text("cancel_booking")
    expect(opened.locator("pre")).to_contain_text('"booking_id": "B103"')
