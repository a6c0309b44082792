import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from actorq.scripts import JavaScriptEngine, ScriptFailed
from devkit.ports import LOOPBACK
from tests.support.processes import all_end, await_pids, cancel_once

pytestmark = pytest.mark.usefixtures("node")


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/silent":
            self.rfile.read(1)  # Until the client gives up.
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Set-Cookie", "a=1")
        self.send_header("Set-Cookie", "b=2")
        self.end_headers()
        self.wfile.write(json.dumps([self.command, self.headers["content-type"], self.headers["x-a"], body]).encode())

    do_POST = do_GET


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer((LOOPBACK, 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def test_a_script_has_nodes_globals_its_parameters_and_its_env_which_wins(run, tmp_path):
    (tmp_path / "lib.js").write_text("exports.answer = 42")
    script = """#!/usr/bin/env node
// config
// env:
//  CITY: Oslo
console.log(require("./lib").answer, Buffer.from("a")[0], new URL("a://b").host, __filename, __dirname);
console.log(CITY, process.env.CITY, user.name, require.main === module, (await import("node:path")).sep)"""
    output = run("a.js", script, CITY="Bergen", user={"name": "Åse"})
    assert output == f"42 97 b {tmp_path}/a.js {tmp_path}\nOslo Oslo Åse true /\n"


def test_parameters_replace_no_global_and_set_no_variable(run, monkeypatch):
    monkeypatch.setenv("ACTORQ_URL", "amqp://me:hunter2@mq/")
    given = {"require": 1, "fetch": 2, "__proto__": {"x": 3}, "NODE_OPTIONS": "--bad", "script": "throw 1"}
    script = """const {NODE_OPTIONS, ACTORQ_URL} = process.env;
console.log(typeof require, typeof fetch, typeof x, params.fetch, NODE_OPTIONS, ACTORQ_URL)"""
    assert run("a.js", script, **given) == "function function undefined 2 undefined undefined\n"


def test_big_integers_arrive_exact(run):
    output = run("a.js", "console.log(a, b.c[0], b.c[1], d)", a=2**53 + 1, b={"c": [-(2**63), 2**70]}, d=2**53 - 1)
    assert output.split() == [f"{2**53 + 1}n", f"{-(2**63)}n", f"{2**70}n", str(2**53 - 1)]


def test_the_job_ends_when_its_pending_work_has(run):
    assert run("a.js", "setTimeout(() => Promise.resolve().then(() => console.log('late')), 50)") == "late\n"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("// config\n// retries: 1\nthrow new Error('no')", r"Error: no\n +at .*a\.js:3:7"),
        ("Promise.reject(new Error('unheard'))", "unheard"),
        ("setTimeout(() => { throw 'late' })", "late"),
        ("await new Promise(() => {})", "nothing can settle"),
        ("let = = 1", "SyntaxError"),
        ("process.exitCode = 4", "code 4"),
    ],
)
def test_a_throw_or_a_rejection_fails_the_job(run, script, complaint):
    with pytest.raises(ScriptFailed, match=complaint):
        run("a.js", script)


def test_a_cancel_ends_a_busy_loop(load, tmp_path):
    script = load("a.js", "require('fs').writeFileSync(__dirname + '/pids', process.pid + '\\n'); for (;;) {}")
    assert all_end(cancel_once(lambda: await_pids(tmp_path / "pids"), script.run()))


def test_fetch_takes_go_jobs_options_and_gives_its_reply(run, site):
    script = """
const say = (...values) => console.log(JSON.stringify(values));
say(await (await fetch({url: site, method: "POST", headers: {"x-a": "b"}, body: {id}})).json());
say(await (await fetch(site, {method: "POST", body: "plain"})).json());
const reply = await fetch(site + "/missing");
say(reply.status, reply.statusText, reply.ok, reply.url, reply.headers.getAll("Set-Cookie"), reply.headers.has("x"));
say((await reply.arrayBuffer()).byteLength, await reply.text().catch(() => "read once"));
say(await fetch(site + "/silent", {timeout: 50}).catch((error) => error.name));"""
    assert list(map(json.loads, run("a.js", script, site=site, id=2**70).splitlines())) == [
        [["POST", "application/json", "b", f'{{"id":{2**70}}}']],
        [["POST", "text/plain;charset=UTF-8", None, "plain"]],
        [404, "Not Found", False, f"{site}/missing", ["a=1", "b=2"], False],
        [23, "read once"],
        ["TimeoutError"],
    ]


def test_a_missing_node_says_what_to_install(run):
    with pytest.raises(ScriptFailed, match=r"Install Node\.js"):
        run("a.js", "1", JavaScriptEngine("no-such-node"))


def test_the_end_of_a_long_output_survives_an_exit_and_a_throw(run):
    write = 'process.stdout.write("x".repeat(1e6) + "END");'
    assert run("a.js", f"{write} process.exit(0)").endswith("xEND")
    with pytest.raises(ScriptFailed, match=r"(?s)xEND.*stderr: .*Error: why"):
        run("a.js", f'{write} console.error("y".repeat(1e6)); throw new Error("why")')
