from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

from shared.skill import Context

RETURN_DAYS = 30


def run(order_id: str, ctx: Context) -> dict[str, object]:
    # The facts come from the shop, so that neither a customer nor a model can supply better ones.
    order = ctx.call("query_order", {"order_id": order_id})
    if order["status"] != "delivered":
        return _verdict(False, "The order has not been delivered yet.")
    if order["final_sale"]:
        return _verdict(False, "Final-sale items cannot be returned.")

    # Before Python 3.11, fromisoformat reads neither "Z" nor every fraction of a second.
    delivered = datetime.fromisoformat(re.sub(r"\.\d+", "", order["delivered_at"]).replace("Z", "+00:00"))
    return_by = delivered + timedelta(days=RETURN_DAYS)
    if datetime.now(timezone.utc) > return_by:
        return _verdict(False, f"The {RETURN_DAYS} days for a return ended on {return_by:%Y-%m-%d}.", return_by)
    return _verdict(True, f"It can be returned until {return_by:%Y-%m-%d}.", return_by)


def _verdict(allowed: bool, reason: str, return_by: datetime | None = None) -> dict[str, object]:
    # A datetime reaches the caller as ISO 8601 text.
    return {"allowed": allowed, "reason": reason, "return_by": return_by}
