"""Where the server listens, whom it answers, its limits, its stop and what it reports."""

import json
import signal
import socket
import time

import pytest

from serving import Server, Shell


def head(client, length):
    """Begins a request, and returns its socket once the server has asked for the body."""
    connection = socket.create_connection(("127.0.0.1", client.port), timeout=30)
    connection.sendall(
        f"POST /v1/memory/remember HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
        f"Authorization: Bearer {client.secret}\r\nExpect: 100-continue\r\n\r\n".encode()
    )
    return connection, connection.recv(4096).decode()


def test_plain_http_is_refused_beyond_loopback_and_no_store_is_made(tmp_path):
    shell = Shell(tmp_path, MEMCORE_STORE=str(tmp_path / "store"))
    assert "--behind-proxy" in shell.run("serve", "--listen=0.0.0.0:0", code=2)
    assert "for TLS" in shell.run("serve", "--tls-cert=none", "--tls-key=none", code=2)
    assert "no scheme or port" in shell.run("serve", "--host=https://memory.test", code=2)
    assert not (tmp_path / "store").exists()


def test_a_wrong_method_is_an_error_like_any_other(server):
    for client, method, path, allowed in [
        (server.operator, "GET", "/v1/admin/scopes", "POST"),
        (server.operator, "POST", "/v1/token", "GET,HEAD"),
        (server.nobody, "DELETE", "/health", "GET,HEAD"),
    ]:
        refused = client.request(method, path)
        assert (refused.failure, refused.headers["Allow"]) == ((405, "InvalidInput"), allowed)
    assert server.nobody.request("GET", "/v1/admin/scopes").failure == (401, "Denied")


def test_another_host_or_origin_is_refused(tmp_path):
    with Server(tmp_path, "--host=memory.test") as server:
        for path in ["/v1/token", "/v1/openapi.json", "/mcp"]:
            for headers in [
                {"Host": "rebound.test"},
                {"Host": "localhost.rebound.test"},
                {"Origin": "https://page.test"},
                {"Origin": "http://127.0.0.1:1"},
                {"Origin": "null"},
            ]:
                assert server.operator.request("GET", path, None, headers).status == 403
        for headers in [{"Host": "Memory.test:443"}, {"Origin": server.url}]:
            assert server.operator.request("GET", "/v1/token", None, headers).status == 200
        assert server.nobody.request("GET", "/health", None, {"Host": "pod"}).status == 200


def test_a_body_that_is_too_large_or_deep_is_refused(tmp_path):
    with Server(tmp_path, "--max-body-bytes=20000") as server:
        client = server.client()
        connection, answer = head(client, 1 << 40)
        with connection:
            assert answer.startswith("HTTP/1.1 413"), "it does not wait for the body"
        chunks = iter([b" " * 10001, b" " * 10000])
        assert client.request("POST", "/v1/memory/list", chunks).failure == (413, "TooLarge")
        for depth in [101, 5000]:
            body = '{"where": ' + "[" * depth + "]" * depth + "}"
            assert client.request("POST", "/v1/memory/list", body).failure == (413, "TooLarge")
        assert client.texts() == []


def test_each_token_has_its_own_rate(tmp_path):
    with Server(tmp_path, "--max-rate=1") as server:
        eager, calm = server.client(), server.client()
        answers = [eager.post("memory/count") for _ in range(30)]
        assert [answer.status for answer in answers[:2]] == [200, 200]
        refused = next(answer for answer in answers if answer.status != 200)
        assert (refused.failure, refused.headers["Retry-After"]) == ((429, "Busy"), "1")
        assert calm("memory/count") == 0
        time.sleep(1)
        assert eager("memory/count") == 0


def test_a_slow_client_takes_only_its_own_tokens_room_and_is_cut_off(tmp_path):
    with Server(tmp_path, "--max-concurrency=1", "--client-timeout=2") as server:
        slow, other = server.client(), server.client()
        connection, answer = head(slow, 100)
        with connection, socket.create_connection(("127.0.0.1", server.port), 30) as silent:
            silent.sendall(b"GET /health HT")
            assert answer.startswith("HTTP/1.1 100")
            assert slow.post("memory/count").failure == (429, "Busy")
            assert other("memory/count") == 0
            assert connection.recv(4096).startswith(b"HTTP/1.1 408")
            assert not silent.makefile("rb").read().startswith(b"HTTP/1.1 200")
        assert slow("memory/count") == 0


def test_a_stop_answers_the_requests_that_have_begun_and_ends_streams(tmp_path):
    with Server(tmp_path) as server:
        body = json.dumps({"text": "In time."}).encode()
        connection, _ = head(server.client(), len(body))
        follower = server.operator.connect()
        follower.request("GET", "/v1/changes", None, server.operator.all_headers())
        stream = follower.getresponse()
        server.process.send_signal(signal.SIGTERM)
        assert b"cursor" in stream.read()
        follower.close()
        with connection:
            connection.sendall(body)
            assert connection.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.process.wait(15) == 0
        with pytest.raises(ConnectionRefusedError):
            server.nobody.request("GET", "/health")
        assert [record["text"] for record in server.shell.json("list", "--all")] == ["In time."]


@pytest.mark.parametrize("flags", [[], ["--verbose"]], ids=str)
def test_the_log_and_the_metrics_hold_no_token_key_or_text(tmp_path, flags):
    with Server(tmp_path, "--public-metrics", *flags) as server:
        client = server.client("zanzibar")
        key = client("sessions")["key"]
        own = client.asking(session=key, branch="zanzibar").once("zanzibar")
        own("memory/remember", text="Zanzibar.", path="zanzibar.md")
        own("memory/recall", query="zanzibar")
        own.post("memory/zanzibar", zanzibar=1)
        own.post("memory/read", path="zanzibar")
        own.request("GET", f"/zanzibar?token={client.secret}")
        own = own.once("zanzibar-2")
        tool = {"name": "recall", "arguments": {"query": "zanzibar"}}
        message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool})
        kinds = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        assert "Zanzibar" in own.request("POST", "/mcp", message, kinds).text

        metrics, log = server.nobody.request("GET", "/metrics").text, server.log.read_text()
        assert 'memcore_requests_total{route="/v1/memory/recall",status="200"} 1\n' in metrics
        assert 'memcore_request_seconds_count{route="other"} 2\n' in metrics
        assert f'route="/v1/memory/remember" status=200 token_id="{client.id}"' in log
        for hidden in ["zanzibar", client.secret[11:], server.operator.secret[11:], key[11:]]:
            assert hidden not in (log + metrics).lower()


def test_a_failing_store_is_unhealthy_and_callers_learn_nothing_of_its_files(tmp_path):
    with Server(tmp_path) as server:
        client = server.client()
        assert server.nobody.request("GET", "/health").body == {"status": "ok"}
        for file in (tmp_path / "store").iterdir():
            file.write_bytes(b"rubbish" * 1000)
        assert server.nobody.request("GET", "/health").status == 503
        response = client.post("memory/list")
        assert response.status == 500
        assert response.body["error"]["hint"] == "see the server's log"
        assert "the store failed" in server.log.read_text()
