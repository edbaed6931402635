import subprocess
import sys


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(
    in_process, trained, stream, tmp_path
):
    server = in_process(trained)
    server.send(stream.events(0, 150))
    server.learn()
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.listen()}/openapi.json"),
        *("--header", f"Authorization: Bearer {server.key}", "--checks", checks),
        *("--exclude-path-regex", "^/v1/guidelines"),  # they load a network
        *("--phases", "examples,fuzzing", "--max-examples", "10", "--seed", "0"),
        *("--suppress-health-check", "all", "--request-timeout", "180", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert 'route="/v1/events",status="422"' in server.http.get("/metrics").text
