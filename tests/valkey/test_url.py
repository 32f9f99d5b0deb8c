import subprocess
import sys
import traceback

import pytest

import rankboard
from rankboard.stores.valkey.transport.url import parse_url


@pytest.mark.parametrize(
    ("url", "topology", "seeds", "service", "database"),
    [
        ("valkey://cache", "standalone", [("cache", 6379)], "", 0),
        ("REDIS://10.0.0.1:7000/3", "standalone", [("10.0.0.1", 7000)], "", 3),
        ("valkey+cluster://[::1]:1,[::2]", "cluster", [("::1", 1), ("::2", 6379)], "", 0),
        (
            "redis+sentinel://a,b:5/my%20games/2",
            "sentinel",
            [("a", 26379), ("b", 5)],
            "my games",
            2,
        ),
    ],
)
def test_what_a_url_names(url, topology, seeds, service, database):
    target = parse_url(url)
    assert (target.topology, target.seeds, target.service) == (topology, seeds, service)
    assert target.login["db"] == database
    assert target.tls is None


def test_sentinels_and_servers_each_get_their_own_password():
    target = parse_url("valkeys+sentinel://app:p%40ss@s1/games?sentinel_password=a+b")
    server, sentinel = (target.connection_arguments(at) for at in [("h", 6379), ("s1", 26379)])
    assert (server["username"], server["password"]) == ("app", "p@ss")
    assert (sentinel["username"], sentinel["password"]) == (None, "a+b")
    assert server["ssl_check_hostname"] is sentinel["ssl_check_hostname"] is True
    assert "p@ss" not in repr(target)


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("valkey://:hunter2@", "needs a host"),
        ("valkey://h?durable=hunter2", "durable must be yes or no"),
        ("valkey://:hunter2", "needs a host"),
        ("valkey://:hunter2@h:70000", "needs a host"),
        ("valkey://u:12/hunter2@h", "%2F"),
        ("valkey://u:12#hunter2@h", "%23"),
        ("valkey://u:12?hunter2@h", "unknown option"),
        ("valkey://:hunter2@a,b", "valkey+cluster://"),
        ("valkey://h/hunter2", "database number"),
        ("valkey+ring://:hunter2@h", "valkey+sentinel"),
        ("valkey+sentinel://:hunter2@h", "name the service"),
        ("valkey+cluster://:hunter2@h/1", "set prefix"),
        ("valkey://h?password=hunter2", "unknown option"),
        ("valkey://h?sentinel_password=hunter2", "valkey+sentinel://"),
        ("valkey://h?prefix={hunter2}", "prefix must be"),
        ("valkey://h?timeout=hunter2", "timeout must be"),
        ("valkey://h?timeout=0", "timeout must be"),
        ("valkey://h?retry=61", "retry must be"),
        ("valkey://h?replicas=-1", "replicas must be"),
        ("redis://:hunter2@h?ssl_ca_certs=ca.pem", "rediss://"),
        ("redis://:hunter2@h?ssl_cert_reqs=none", "rediss://"),
        ("rediss://:hunter2@h?ssl_check_hostname=maybe", "true or false"),
        ("rediss://h?ssl_cert_reqs=hunter2", "required or none"),
        ("rediss://h?ssl_cert_reqs=", "required or none"),
        ("rediss://h?ssl_cert_reqs=none&ssl_check_hostname=true", "checks no name"),
        ("memcached://:hunter2@h", "is no store"),
    ],
)
def test_a_bad_url_is_explained_and_never_quoted(url, remedy):
    with pytest.raises(rankboard.InvalidInput) as refusal:
        rankboard.connect_async(url)
    assert remedy in str(refusal.value)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize(
    ("options", "certificate", "name"),
    [
        ("", "required", True),
        ("ssl_cert_reqs=required", "required", True),
        ("ssl_cert_reqs=CERT_REQUIRED", "required", True),
        ("ssl_cert_reqs=optional", "required", True),
        ("ssl_cert_reqs=none", "none", False),
        ("ssl_cert_reqs=None", "none", False),
        ("ssl_cert_reqs=CERT_NONE", "none", False),
        ("ssl_cert_reqs=ssl.CERT_NONE&ssl_check_hostname=False", "none", False),
        ("ssl_check_hostname=0", "required", False),
        ("ssl_check_hostname=no", "required", False),
        ("ssl_check_hostname=True", "required", True),
    ],
)
def test_tls_options_may_be_spelled_as_for_other_clients(options, certificate, name):
    tls = parse_url(f"rediss://h?{options}").tls
    assert (tls["ssl_cert_reqs"], tls["ssl_check_hostname"]) == (certificate, name)


def test_the_driver_is_imported_only_for_its_own_urls():
    program = (
        "import sys, rankboard; rankboard.connect(':memory:'); assert 'redis' not in sys.modules;"
        "rankboard.connect_async('valkey://never-opened'); assert 'redis' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
