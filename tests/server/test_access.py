"""Who may use the server, and how it starts."""

import base64
import contextlib
import shutil
import sqlite3

from harness import TESTS, clean_environment, cuflame

DELTA = (TESTS / "samples/delta-v1.json").read_bytes()
READS = ["/", "/data", "/report.html", "/v1/export", "/metrics"]


def statuses(server, **headers):
    """Of every read, and of a post."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    replies = [server.ask(path, headers=headers) for path in READS]
    replies.append(server.ask("/v1/deltas", DELTA, headers=headers))
    assert not any(name.startswith("Access-Control") for reply in replies for name in reply.headers)
    return {200 if reply.status == 204 else reply.status for reply in replies}


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


def test_other_users_cannot_read_the_data(serve, tmp_path):
    def modes():
        with serve(token="secret", umask=0o022) as server:
            server.post(DELTA)
            return {path.stat().st_mode & 0o777 for path in (tmp_path / "data").iterdir()}

    assert modes() == {0o600}
    for before, after in [(0o644, 0o600), (0o640, 0o640)]:
        for path in (tmp_path / "data").iterdir():
            path.chmod(before)
        assert modes() == {after}


def test_a_token_guards_reads_and_posts(serve):
    with serve(token="s3:cret") as server:
        assert statuses(server) == {401}
        wrong = ["Bearer s3:cre", "Bearer s3:crets3:cret", "Bearer ", "s3:cret", "Basic !", basic("s3:cret")]
        for given in [*wrong, basic("me:"), basic("me:" + "x" * 30000)]:
            assert statuses(server, Authorization=given) == {401}, given
        assert server.total() == 0
        assert server.ask("/", headers={}).headers["WWW-Authenticate"].startswith("Basic realm=")
        assert server.ask("/healthz", headers={}).text == "ok\n"
        for given in ("Bearer s3:cret", "bearer  s3:cret", basic("me:s3:cret"), basic(":s3:cret")):
            assert statuses(server, Authorization=given, Host="profiles.example") == {200}, given
        assert statuses(server, Authorization=basic("me:s3:cret"), Origin="https://other.example") == {403}
        assert "s3:cret" not in server.log


def test_other_origins_and_other_names_are_refused(server):
    for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{server.url}.other.example"):
        assert statuses(server, Origin=origin) == {403}
    for site in ("cross-site", "same-site"):
        assert statuses(server, Sec_Fetch_Site=site, Sec_Fetch_Mode="no-cors") == {403}
    for host in (
        "other.example",
        "localhost.other.example:4242",
        "127.0.0.1.other.example",
        "127." + "0" * 80 + "x",
    ):
        assert statuses(server, Host=host, Origin=f"http://{host}") == {403}
    assert server.total() == 0
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
    assert [server.ask(path, headers=link).status for path in ("/", "/v1/export")] == [200, 403]
    for host in ("localhost:9999", "[::1]:4242", "127.0.0.1"):  # as through an SSH tunnel
        assert statuses(server, Host=host, Origin=f"http://{host}", Sec_Fetch_Site="same-origin") == {200}


def refusal(tmp_path, *options, **variables):
    options = ["--listen", "127.0.0.1:0", "--data", tmp_path / "other", *options]
    (line,) = cuflame(
        "serve", *options, env=clean_environment(**variables), status=2, timeout=20
    ).stderr.splitlines()
    return line


def test_it_says_why_it_cannot_start(server, tmp_path):
    (tmp_path / "file").write_text("")
    for options, cause in [
        (["--listen", "0.0.0.0:0"], "needs a token; set CUFLAME_PUSH_TOKEN"),
        (["--listen", ":0"], "needs a token"),
        (["--listen", "[::]:0"], "needs a token"),
        (["--listen", "localhost"], "needs HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], "needs HOST:PORT"),
        (["--listen", str(server.port)], "name another port with --listen"),
        (["--data", server.folder], "another server is using"),
        (["--data", tmp_path / "file"], "file"),
        (["--max-disk", "1MB"], "at least 32MiB"),
        (["4242"], "takes only options"),
    ]:
        assert cause in refusal(tmp_path, *options), options
    assert "has a space" in refusal(tmp_path, CUFLAME_PUSH_TOKEN="a b")
    assert not (tmp_path / "other").exists()


def test_a_file_that_it_cannot_use_stays_as_it_is(tmp_path):
    path = tmp_path / "other/cuflame.db"
    path.parent.mkdir()

    def assert_refused(cause):
        before = path.read_bytes()
        assert cause in refusal(tmp_path)
        assert path.read_bytes() == before
        path.unlink()

    def run_sql(statement):
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute(statement)

    path.write_text("my notes\n" * 1000)
    assert_refused("not a database")
    run_sql("CREATE TABLE mine (x)")
    assert_refused("another program's database")
    shutil.copy(TESTS / "samples/server-v1.db", path)
    run_sql("PRAGMA user_version = 2")
    assert_refused("has schema version 2, and this cuflame reads 1")
