import pytest
from playwright.sync_api import expect

from tests.controller.api.browsing import chromium, settled, signed_in
from tests.controller.api.serving import HELD, MUTE, NTP, Served


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_change_goes_from_review_through_approval_to_a_live_rollout_and_an_abort(browser, served):
    served.deploy(served.submit()["change"])
    served.set_rules(f"{{approval: true, {HELD}}}")
    served.submit(NTP, "Set the time server")

    with signed_in(browser, served, "approver", "changes") as page:
        page.get_by_role("link", name="Set the time server").click()
        expect(page.locator("svg [data-lit]")).to_have_count(6)
        for level, text in {
            "Intent": "+management: {ntp: [192.0.2.1]}",
            "Model": "Nothing differs",
            "Generic config": "6 switches alike",
            "Native config": "192.0.2.1",
        }.items():
            page.get_by_role("tab", name=level).click()
            expect(page.get_by_role("tabpanel")).to_contain_text(text)
        expect(page.get_by_role("heading", name="Engine: builtin")).to_contain_text("pass")
        press(page, "Make a plan")
        expect(page.get_by_text("change 2 awaits approval")).to_be_visible()
        expect(page.get_by_role("button", name="Roll out to sim")).to_be_disabled()
        press(page, "Approve")
        expect(page.get_by_text("approved by the-approver")).to_be_visible()
        page.get_by_role("link", name="change 1").first.click()
        expect(page.get_by_text("This plan is over: sim now runs change 1.")).to_be_visible()
        expect(page.get_by_role("button", name="Roll out to sim")).to_have_count(0)

    with signed_in(browser, served, "operator", "changes/2") as page:
        press(page, "Roll out to sim")
        title, tiles = page.locator("h1"), page.locator(".tile")
        expect(title).to_contain_text("Rollout of change 2 to sim running")
        expect(page.locator(".tile[data-state=current]")).to_have_count(1)
        expect(tiles.filter(has_text="change 1")).to_have_count(5)
        press(page, "Pause")
        expect(title).to_contain_text("paused")
        press(page, "Read the switches")
        expect(page.get_by_text("split version")).to_be_visible()
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Abort")
        expect(title).to_contain_text("rolled-back")
        expect(tiles.filter(has_text="change 1")).to_have_count(6)
    status = served.netwright.json("status", "--target", "sim")
    assert (status["split"], status["deployed"]) == (False, 1)


def test_a_rollout_that_needs_hands_shows_its_work_order_and_is_resumed(browser, served):
    served.deploy(served.submit()["change"])
    served.set_rules("{hands: manual}")
    served.submit("links: [{between: [leaf1, spine1], speed: 40G}]\n", "Slow a link down")
    with signed_in(browser, served, "operator", "changes/2") as page:
        press(page, "Make a plan")
        expect(page.get_by_text("Work order for wave 3")).to_be_visible()
        press(page, "Roll out to sim")
        expect(page.get_by_text("wave 3 waits for 1 cable")).to_be_visible()
        expect(page.get_by_role("listitem").filter(has_text="change leaf1 swp1 to spine1")).to_be_visible()
        served.netwright("recable", "--target", "sim")
        press(page, "Resume")
        expect(page.locator("h1")).to_contain_text("completed")


def test_the_topology_opens_block_by_block_down_to_a_switchs_config(browser, tmp_path):
    with Served(tmp_path, "fabric", {"pods": 4, "racks": 30}).running() as served:
        served.submit()
        with signed_in(browser, served, "viewer") as page:
            expect(settled(page).locator("[data-switch]")).to_have_count(0)
            page.locator("[data-block=pod2] > text").click()
            page.locator("[data-switch=pod2-rack30]").click()
            expect(page.locator("pre").filter(has_text="router bgp")).to_contain_text("hostname pod2-rack30")


def test_a_rejected_change_shows_its_counterexample_and_history_can_be_filtered(browser, shared):
    shared.submit(MUTE, "Announce nothing")
    with signed_in(browser, shared, "viewer", "changes") as page:
        expect(page.get_by_role("link", name="First build")).to_be_visible()
        page.get_by_label("State").select_option("rejected")
        press(page, "Filter")
        expect(page.get_by_role("link", name="First build")).to_have_count(0)
        page.get_by_role("link", name="Announce nothing").click()
        example = page.locator(".counterexample").filter(has=page.locator(".path")).first
        expect(example).to_contain_text("intent.yaml:")
        example.get_by_role("button", name="Draw it").click()
        expect(example.locator("[data-lit]")).to_have_count(example.locator(".path code").count())


def test_markup_in_names_messages_and_files_stays_text(browser, served):
    markup = "<img src=x onerror=document.title='run'><b>bold</b>"
    token = served.issue(markup, "author", "approver", "operator")
    headers = {"Netwright-Ticket": markup}
    served.submit(f"\n# {markup}\n", f"{markup}\n\n{markup}", who=token, headers=headers)
    served.submit(f'\n"{markup}": 1\n', markup, who=token)
    served.post(token, "/api/targets/sim/rollout", 202, change=1)
    served.rollout_reaches("completed")
    for address in ("changes", "changes/1", "changes/2", "events", "targets/sim", f"changes?author={markup}"):
        with signed_in(browser, served, token, address) as page:
            expect(settled(page).locator("main")).to_contain_text(markup)
            assert (page.locator("img, b").count(), page.title()) == (0, "Netwright")


def test_a_wrong_token_is_asked_for_again(browser, shared):
    with signed_in(browser, shared, "nw_wrong") as page:
        expect(page.get_by_role("alert")).to_contain_text("unknown, expired or revoked")
