"""Settings of the throwaway Superset server. They are loaded by the server, not by the check."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

HOME = Path(os.environ["SUPERSET_HOME"])

SECRET_KEY = secrets.token_hex()
SQLALCHEMY_DATABASE_URI = f"sqlite:///{HOME / 'superset.db'}"
PREVENT_UNSAFE_DB_CONNECTIONS = False
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
RATELIMIT_ENABLED = False
# Without virtualization, the charts below the fold are queried too.
FEATURE_FLAGS = {"ENABLE_TEMPLATE_PROCESSING": True, "DASHBOARD_VIRTUALIZATION": False}


def watch(app: Any) -> None:
    from flask import request
    from flask_login import login_user

    def before_request() -> None:
        login_user(app.appbuilder.sm.find_user("admin"))
        # The browser builds each chart's query, so what it asks for is the truth.
        if request.path == "/api/v1/chart/data" and "Chrome" in request.user_agent.string:
            with (HOME / "requests.jsonl").open("a") as log:
                log.write(json.dumps(request.get_json()) + "\n")

    app.before_request_funcs.setdefault(None, []).insert(0, before_request)


FLASK_APP_MUTATOR = watch
