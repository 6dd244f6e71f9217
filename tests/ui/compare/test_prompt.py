from playwright.sync_api import expect

import workbench as wb

REQUEST = '{"messages": [{"role": "user", "content": "<b>Sum</b> it   up"}]}\n'


def test_a_paste_and_three_clicks_ask_four_models(page, start_server, monkeypatch, tmp_path):
    # No model can be fetched, so only Mistral has a count.
    for name in ("HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    page.goto(f"{start_server().url}/compare")
    editor, table = page.get_by_label("Text, or a request's JSON"), page.get_by_test_id("wb-models")
    page.get_by_role("radio", name="Prompt").click()
    editor.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(REQUEST)
    page.get_by_role("button", name="GPT-5, Qwen 3.6, DeepSeek V4, Mistral").click()
    tokens = wb.count_prompt({"m": wb.load("mistral")}, REQUEST).table.loc["m", "tokens"]
    row = table.get_by_role("row").filter(has_text="Mistral").get_by_role("cell")
    expect(row.nth(1)).to_have_text(str(tokens))
    expect(page.get_by_test_id("wb-error").filter(has_text="“Qwen 3.6” is left")).to_be_visible()
    expect(page.get_by_text("Left out: GPT-5, Qwen 3.6, DeepSeek V4.")).to_be_in_viewport()
    page.get_by_role("button", name="Rewrite the prompt").click()
    expect(editor).to_have_value(REQUEST.replace("   ", " "))
    page.get_by_role("button", name="Undo the rewrite").click()
    expect(editor).to_have_value(REQUEST)

    page.get_by_role("spinbutton", name="Mistral").fill("1000000")
    page.keyboard.press("Enter")
    expect(row.last).to_have_text(f"{tokens}.00")
    page.get_by_text("The rewritten prompt").first.click()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    code = page.get_by_test_id("stCode").filter(has_text="<b>Sum</b> it up")
    # The button shows only under the pointer, and the opening expander moves away from that.
    code.get_by_role("button", include_hidden=True).dispatch_event("click")
    assert page.evaluate("navigator.clipboard.readText()") == REQUEST.replace("   ", " ")
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_text("Not in the link: the prices.")).to_be_visible()
    expect(page.get_by_test_id("stCode").filter(has_text="mode=Prompt")).not_to_contain_text("Sum")
    page.keyboard.press("Escape")

    editor.fill('{"messages": 3}')
    refusal = page.get_by_test_id("wb-error").filter(has_text="is not a request")
    expect(refusal).to_be_visible()
    expect(table).to_have_count(0)
    assert "mode=Prompt" in page.url
    page.reload()
    expect(refusal).to_be_visible()
    expect(editor).to_have_value('{"messages": 3}')
    expect(page.get_by_role("spinbutton", name="Mistral")).to_have_value("1000000.000")
