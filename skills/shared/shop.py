"""The sample shop's records, as JSON files that `shop.ts` reads and writes too.

A record is created whole and never changed, so calls from any number of processes need no lock. A real skill would
call your API here.
"""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from .skill import SkillError

Record = dict[str, Any]


def timestamp(days_from_now: float = 0) -> str:
    moment = datetime.now(timezone.utc) + timedelta(days=days_from_now)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_id(prefix: str, idempotency_key: str | None) -> str:
    """The same key gives the same id, so a repeated call finds the record of the first."""
    return prefix + hashlib.sha256((idempotency_key or uuid.uuid4().hex).encode()).hexdigest()[:16].upper()


def _with_dates(record: Record) -> Record:
    """In `seed.json`, a field ending in `_at` counts days from the shop's first use."""
    return {
        key: timestamp(value) if key.endswith("_at") and value is not None else value for key, value in record.items()
    }


class Shop:
    def __init__(self, data_dir: str) -> None:
        self._root = Path(data_dir, "shop")

    def get(self, table: str, record_id: str) -> Record | None:
        file = self._root / table / f"{record_id}.json"
        return json.loads(file.read_bytes()) if file.exists() else None

    def insert(self, table: str, record_id: str, record: Record) -> Record:
        """Stores a record unless its id is taken, and gives the one that stands."""
        draft = self._root / table / f".{uuid.uuid4()}.json"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(record, indent=2, ensure_ascii=False), encoding="utf-8")
        with suppress(FileExistsError):
            os.link(draft, draft.with_name(f"{record_id}.json"))
        draft.unlink()
        return self.get(table, record_id) or record

    def find(self, table: str, **fields: object) -> list[Record]:
        """The customers, orders or shipments that have these values."""
        return [record for record in self._seeded()[table] if fields.items() <= record.items()]

    def order(self, order_id: str) -> Record:
        for order in self.find("orders", order_id=order_id):
            return order
        raise SkillError("ORDER_NOT_FOUND", f"There is no order {order_id}.", "Ask the customer to check the number.")

    def _seeded(self) -> Record:
        seed = Path(__file__).parent / "seed.json"
        return self.get("seeded", "shop") or self.insert(
            "seeded", "shop", json.loads(seed.read_bytes(), object_hook=_with_dates)
        )
