from support import LIBRARY, ROOT, TESTDATA, run


def test_c_client(tmp_path):
    adbc = run("go", "list", "-m", "-f", "{{.Dir}}", "github.com/apache/arrow-adbc/go/adbc", cwd=ROOT).strip()
    run("cc", f"-I{adbc}/drivermgr", TESTDATA / "client.c", "-o", tmp_path / "client", "-ldl", "-pthread")
    assert run(tmp_path / "client", LIBRARY, timeout=120) == "passed\n"
