from shared.shop import Record, Shop, new_id, timestamp
from shared.skill import Context

REPLY_WITHIN_MINUTES = {"urgent": 5, "general": 60}


def run(params: Record, ctx: Context) -> Record:
    ticket_id = new_id("TIC", ctx.idempotency_key)
    ticket = Shop(ctx.data_dir).insert(
        "tickets",
        ticket_id,
        {
            "summary": params["summary"],
            "order_id": params.get("order_id"),
            "phone": params.get("phone"),
            "queue": "urgent" if params["urgent"] else "general",
            # Whoever takes the ticket can open the trace and see what was tried.
            "trace_id": ctx.trace_id,
            "created_at": timestamp(),
        },
    )
    queue = ticket["queue"]
    return {"ticket_id": ticket_id, "queue": queue, "reply_within_minutes": REPLY_WITHIN_MINUTES[queue]}
