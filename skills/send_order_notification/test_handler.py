from pathlib import Path

import pytest

from send_order_notification.handler import run

ANSWERS = {
    "query_order": {"customer_id": "CUS1002", "status": "shipped"},
    "get_customer_info": {"language": "zh", "phone": "+1-202-555-0102", "email": "zhang@example.com"},
}


def send(ctx, channel="sms"):
    ctx.call = lambda skill, params: ANSWERS[skill]
    return run("ORD202601010002", "status_update", channel, ctx)


def test_writes_in_the_language_of_the_customer(ctx):
    message = send(ctx, "email")
    assert (message["recipient"], message["text"]) == ("zhang@example.com", "您的订单 ORD202601010002 已发货。")


@pytest.mark.parametrize(("key", "sent"), [("key-1", 1), (None, 2)])
def test_sends_once_for_each_key(ctx, key, sent):
    ctx.idempotency_key = key
    send(ctx)
    send(ctx)
    assert len(list(Path(ctx.data_dir, "shop", "outbox").iterdir())) == sent
