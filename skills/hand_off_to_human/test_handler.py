from concurrent.futures import ThreadPoolExecutor

from hand_off_to_human.handler import run
from shared.shop import Shop


def test_opens_a_ticket_that_leads_to_the_trace(ctx):
    answer = run({"summary": "Charged twice.", "urgent": True}, ctx)
    ticket = Shop(ctx.data_dir).get("tickets", answer["ticket_id"])
    assert answer["queue"] == "urgent"
    assert (ticket["summary"], ticket["trace_id"]) == ("Charged twice.", "trc_test")


def test_racing_calls_with_one_key_share_a_ticket(ctx):
    ctx.idempotency_key = "key-1"
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(lambda urgent: run({"summary": "Help.", "urgent": urgent}, ctx), [True, False] * 4))
    assert answers == [answers[0]] * 8
