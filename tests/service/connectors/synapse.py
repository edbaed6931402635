"""A real Synapse on loopback, which cannot reach any other host."""

import hmac
import json
import socket
import subprocess
import uuid
from pathlib import Path
from urllib.parse import quote

import httpx

PYTHON = Path(__file__).parents[3] / ".venv-synapse" / "bin" / "python"
_SECRET = "shared-with-the-tests"
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}
_NOTHING_OUTBOUND = {
    "report_stats": False,
    "trusted_key_servers": [],
    "federation_domain_whitelist": [],
    "federation_sender_instances": [],
    "send_federation": False,
    "url_preview_enabled": False,
    "push": {"enabled": False},
    "presence": {"enabled": False},
    "ip_range_blacklist": ["0.0.0.0/0", "::/0"],
}


class Synapse:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "tls": False}
        settings = {
            "server_name": "localhost",
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "media_store_path": str(folder / "media"),
            "signing_key": f"ed25519 a_test {'A' * 43}",
            "registration_shared_secret": _SECRET,
            "macaroon_secret_key": _SECRET,
            "bcrypt_rounds": 4,
            "rc_message": _UNLIMITED,
            "rc_room_creation": _UNLIMITED,
            "rc_joins": {"local": _UNLIMITED},
            "rc_joins_per_room": _UNLIMITED,
            **_NOTHING_OUTBOUND,
        }
        (folder / "homeserver.yaml").write_text(json.dumps(settings))
        self._log = folder / "log"
        with self._log.open("w") as log:
            command = [PYTHON, "-I", "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
            self._process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=180)

    def is_up(self):
        assert self._process.poll() is None, self._log.read_text()
        try:
            return self.http.get("/_matrix/client/versions").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.http.close()
        self._process.kill()
        self._process.wait()

    def register(self, name, admin=False):
        path = "/_synapse/admin/v1/register"
        nonce = self.http.get(path).json()["nonce"]
        signed = "\0".join([nonce, name, "password", "admin" if admin else "notadmin"])
        mac = hmac.digest(_SECRET.encode(), signed.encode(), "sha1").hex()
        account = {"username": name, "password": "password", "admin": admin}
        answer = self.http.post(path, json=account | {"nonce": nonce, "mac": mac})
        return User(self.http, **answer.raise_for_status().json())


class User:
    def __init__(self, http, user_id, access_token, **_):
        self._http, self.id, self.token = http, user_id, access_token

    def call(self, method, path, body=None):
        path = path if path.startswith("/_") else f"/_matrix/client/v3{path}"
        headers = {"Authorization": f"Bearer {self.token}"}
        answer = self._http.request(method, path, json=body, headers=headers)
        assert answer.is_success, answer.text
        return answer.json()

    def create(self, preset="public_chat", members=(), **more):
        """A room, which the members have joined."""
        invited = [] if preset == "public_chat" else [member.id for member in members]
        made = self.call("POST", "/createRoom", {"preset": preset, "invite": invited, **more})
        for member in members:
            member.call("POST", f"/rooms/{made['room_id']}/join", {})
        return made["room_id"]

    def say(self, room, body, **more):
        """Gives the id that the connector has for the message."""
        path = f"/rooms/{room}/send/m.room.message/{uuid.uuid4()}"
        sent = self.call("PUT", path, {"msgtype": "m.text", "body": body, **more})
        return f"{room}/{sent['event_id']}"

    def edit(self, post, body):
        room, event = post.split("/", 1)
        edit = {
            "m.new_content": {"msgtype": "m.text", "body": body},
            "m.relates_to": {"rel_type": "m.replace", "event_id": event},
        }
        return self.say(room, f"* {body}", **edit)

    def report(self, post, reason=""):
        self.call("POST", _about(post, "report"), {"reason": reason})

    def redact(self, post):
        self.call("PUT", f"{_about(post, 'redact')}/{uuid.uuid4()}", {})

    def see(self, post):
        return self.call("GET", _about(post, "event"))

    def set(self, room, kind, **content):
        self.call("PUT", f"/rooms/{room}/state/{kind}", content)


def _about(post, verb):
    room, event = post.split("/", 1)
    return f"/rooms/{room}/{verb}/{quote(event, safe='')}"
