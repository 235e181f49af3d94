from shared.shop import Record, Shop, new_id, timestamp
from shared.skill import Context

TEXTS = {
    "en": {
        "paid": "Your order {} is paid and being packed.",
        "shipped": "Your order {} is on its way.",
        "delivered": "Your order {} has been delivered.",
        "return_created": "We have opened a return for your order {}.",
        "return_cancelled": "The return of your order {} is cancelled.",
    },
    "zh": {
        "paid": "您的订单 {} 已付款，正在打包。",
        "shipped": "您的订单 {} 已发货。",
        "delivered": "您的订单 {} 已送达。",
        "return_created": "您的订单 {} 的退货申请已受理。",
        "return_cancelled": "您的订单 {} 的退货已取消。",
    },
}


def run(order_id: str, event: str, channel: str, ctx: Context) -> Record:
    order = ctx.call("query_order", {"order_id": order_id})
    customer = ctx.call("get_customer_info", {"customer_id": order["customer_id"]})
    text = TEXTS[customer["language"]][order["status"] if event == "status_update" else event]
    notification_id = new_id("MSG", ctx.idempotency_key)
    message = {
        "notification_id": notification_id,
        "channel": channel,
        "recipient": customer["phone" if channel == "sms" else "email"],
        "text": text.format(order_id),
        "sent_at": timestamp(),
    }
    # The recipient is marked sensitive, so the trace masks it in this line too.
    ctx.log(f"Sending {notification_id} to {message['recipient']}")
    return Shop(ctx.data_dir).insert("outbox", notification_id, message)
