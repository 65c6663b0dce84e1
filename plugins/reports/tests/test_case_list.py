"""Search, filters, keys and links in the HTML report, in Chromium."""

import re

from playwright.sync_api import expect

from oloproof import current_case, evaluate, evaluator


def expect_address(page, fragment):
    expect(page).to_have_url(re.compile(re.escape(f".html{fragment}") + "$"))


def expect_screen(page, count, case, search="", outcome=""):
    expect(page.get_by_role("status")).to_have_text(f"{count} of 40 shown")
    expect(page.locator("#case h3 bdi")).to_have_text(case)
    expect(page.locator("#search")).to_have_value(search)
    expect(page.locator("#outcome")).to_have_value(outcome)


def test_filters_and_search_narrow_the_list(visit, tutorial):
    page = visit(tutorial.run.report("html"))
    count = page.get_by_role("status")
    page.select_option("#outcome", "failed")
    expect(count).to_have_text("28 of 40 shown")
    page.select_option("#criterion", "conversation_completed")
    expect(count).to_have_text("4 of 40 shown")
    page.select_option("#criterion", "")
    page.select_option("#metadata", label="pattern: pronoun_followup")
    expect(count).to_have_text("24 of 40 shown")
    page.fill("#search", "STARTER  enterprise")
    expect(count).to_have_text("12 of 40 shown")
    page.fill("#search", "no one said this")
    expect(page.locator("#case")).to_have_text("No case matches.")
    page.locator("#start").click()
    expect(count).to_have_text("40 of 40 shown")


def test_the_address_always_holds_what_is_on_screen(visit, tutorial):
    page = visit(tutorial.run.report("html"))
    page.get_by_role("option", name="conv_03").click()
    expect_address(page, "#case=conv_03")
    page.locator("#search").press_sequentially("users")
    expect_address(page, "#search=users&case=conv_02")
    matching = int(page.inner_text("#count").split()[0])
    page.select_option("#outcome", "missing")
    expect_address(page, "#search=users&outcome=missing")

    page.go_back()
    expect_screen(page, matching, "conv_02", search="users")
    page.reload()
    expect_screen(page, matching, "conv_02", search="users")
    page.go_back()
    expect_screen(page, 40, "conv_03")
    page.select_option("#outcome", "failed")
    expect_address(page, "#outcome=failed&case=conv_00")
    page.goto("about:blank")
    page.go_back()
    expect_screen(page, 28, "conv_00", outcome="failed")


def test_an_address_with_a_filter_that_nothing_matches_shows_that_filter(visit, tutorial):
    page = visit(tutorial.run.report("html"), "#criterion=renamed&key=a&value=b&turn=%22%5D")
    expect(page.locator("#case")).to_have_text("No case matches.")
    expect(page.locator("#criterion")).to_have_value("renamed")
    expect(page.locator("#metadata")).to_have_value("a: b")


def test_search_finds_what_was_said_and_opens_at_a_marked_match(visit, airline):
    page = visit(airline)
    page.locator("#search").scroll_into_view_if_needed()
    page.fill("#search", "Certificate")
    expect(page.get_by_role("status")).to_have_text("12 of 50 shown")
    for number in range(12):
        page.locator(f"#row-{number}").click()
        expect(page.locator(f"#row-{number}")).to_have_attribute("aria-selected", "true")
        mark = page.locator("mark:visible").first
        expect(mark).to_have_text("certificate", ignore_case=True)
        expect(mark).to_be_in_viewport()
    page.get_by_role("button", name="38 more in tool calls, prompts or notes").click()
    expect(page.get_by_role("status")).to_have_text("50 of 50 shown")
    expect(page.locator("details", has_text="system").locator("mark").first).to_be_visible()


def test_a_match_is_marked_whatever_its_form_and_even_if_only_the_source_has_it(visit, chats):
    page = visit(chats(["The ﬁnal ΟΔΟΣ of İzmir is a **big** one"]).report("html"))
    page.fill("#search", "final οδος zmir")
    expect(page.locator("mark:visible")).to_have_text(["ﬁnal", "ΟΔΟΣ", "zmir"])
    page.fill("#search", "**big")
    expect(page.locator("mark:visible")).to_have_text("**big")


def test_the_keyboard_reaches_any_case_and_comes_back(visit, tutorial):
    page = visit(tutorial.run.report("html"))
    page.keyboard.press("/")
    page.keyboard.type("sso")
    page.keyboard.press("Enter")
    expect(page.locator("#case")).to_be_focused()
    expect(page.locator("mark").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#list")).to_be_focused()
    for key in ("End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#case")).to_be_focused()
    name = page.locator(".row b").all_text_contents()[-2]
    expect_address(page, f"#search=sso&case={name}")
    page.reload()
    expect(page.locator("#case h3")).to_contain_text(name)
    expect(page.get_by_role("option", name=name, selected=True)).to_be_in_viewport()


def test_rules_and_slices_are_links_to_their_cases(visit, tutorial):
    page = visit(tutorial.run.report("html"))
    page.get_by_role("link", name="completion-floor").click()
    expect(page.locator("#criterion")).to_have_value("conversation_completed")
    expect_screen(page, 40, "conv_36")
    expect(page.locator("#case h3")).to_be_in_viewport()
    page.get_by_role("link", name="plan_named").first.click()
    expect(page.locator("#metadata")).to_have_value("pattern: plan_named")
    expect(page.get_by_role("status")).to_have_text("12 of 40 shown")


def test_the_slice_of_cases_without_the_key_is_a_link_too(visit):
    rows = [{"input": n, "output": n, "metadata": {"tier": 1} if n else {}} for n in range(3)]
    run = evaluate(dataset=rows, evaluators=[evaluator(lambda case: True, criterion="ok")])
    page = visit(run.report("html", slices="tier"))
    page.get_by_role("link", name="(none)").click()
    expect(page.get_by_role("status")).to_have_text("1 of 3 shown")


def test_a_case_and_a_turn_each_copy_their_link(visit, tutorial):
    permissions = ["clipboard-read", "clipboard-write"]
    page = visit(tutorial.run.report("html"), "#outcome=failed", permissions=permissions)
    address = page.url.partition("#")[0]
    for name, fragment in [("Link to this case", ""), ("turn 2", "&turn=2")]:
        link = page.locator("#case").get_by_role("link", name=name)
        link.click()
        expect(link.locator("+ .copied")).to_have_text("Link copied.")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == f"{address}#case=conv_00{fragment}"
        expect_address(page, f"#outcome=failed&case=conv_00{fragment}")
    page.goto(copied)
    expect(page.locator('[data-turn="2"]')).to_be_focused()


def test_each_repeat_has_its_own_link(visit):
    first = evaluator(lambda case: case.output == 1, criterion="first")
    rows = [{"id": "a b&c", "input": 0}]
    run = evaluate(
        system=lambda _: current_case().repeat, dataset=rows, evaluators=[first], repeats=2
    )
    page = visit(run.report("html"), "#case=a+b%26c&repeat=2")
    expect(page.locator("#case h3")).to_contain_text("a b&c, repeat 2failed")
    expect(page.locator("#start")).to_have_attribute("href", "#case=a+b%26c&repeat=2")
    expect(page.locator("#notes")).to_contain_text("1 flaky")
