"""`npm test` runs these against a real server with the sample skills, named by SKILLOPS_URL."""

import os

import httpx
import pytest


@pytest.fixture
def admin():
    headers = {"authorization": f"Bearer {os.environ['ADMIN_TOKEN']}"}
    with httpx.Client(base_url=f"{os.environ['SKILLOPS_URL']}/api/v1", headers=headers, timeout=60) as client:
        yield client
