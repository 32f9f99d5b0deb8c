"""Whose certificates are accepted. Every server here announces itself by its IP address."""

import asyncio
from contextlib import contextmanager

import pytest
import trustme

import rankboard
from tests.support.valkey import HOST, Cluster, Server, until


class Authority:
    def __init__(self, folder):
        self._issuer, self._folder = trustme.CA(), folder
        self._issuer.cert_pem.write_to_path(folder / "ca.pem")
        self.trusted = f"retry=0&ssl_ca_certs={folder / 'ca.pem'}"

    def issue(self, *names):
        path = self._folder / f"{'+'.join(names)}.pem"
        self._issuer.issue_cert(*names).private_key_and_cert_chain_pem.write_to_path(path)
        return path

    def config(self, *names):
        path = self.issue(*names)
        return f"tls-cert-file {path}", f"tls-key-file {path}"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def cluster(authority):
    with Cluster(*authority.config("localhost"), tls=True) as cluster:
        cluster.url = f"valkeys+cluster://localhost:{cluster.nodes[0].tls_port}?{authority.trusted}"
        yield cluster


@contextmanager
def showing(node, certificate):
    before = node.client.config_get("tls-cert-file")["tls-cert-file"]
    node.client.config_set("tls-cert-file", str(certificate), "tls-key-file", str(certificate))
    try:
        yield
    finally:
        node.client.config_set("tls-cert-file", before, "tls-key-file", before)


def use_every_node(boards):
    for name in "abc":  # one on each of three nodes
        assert boards.create(name).submit("ana", 1).entry.rank == 1


def test_a_cluster_announces_ips_while_its_certificate_names_the_host(cluster, opening):
    with opening(cluster.url) as boards:
        use_every_node(boards)


def test_a_node_may_have_a_certificate_for_its_own_ip(cluster, authority, opening):
    with showing(cluster.nodes[2], authority.issue(HOST)), opening(cluster.url) as boards:
        use_every_node(boards)


@pytest.mark.parametrize("fault", ["name", "issuer"])
def test_an_announced_nodes_certificate_is_still_checked(
    cluster, authority, opening, fault, tmp_path
):
    wrong = {"name": authority.issue("a.example"), "issuer": Authority(tmp_path).issue("localhost")}
    node = cluster.nodes[2]
    with (
        showing(node, wrong[fault]),
        pytest.raises(rankboard.StoreUnavailable, match=f"{node.tls_port}.*certificate verify"),
        opening(cluster.url) as boards,
    ):
        use_every_node(boards)


def test_a_viewer_subscribes_on_an_announced_node(cluster):
    async def main():
        async with rankboard.connect_async(cluster.url) as boards:
            views = (await boards.create("watched")).watch()
            await anext(views)
            await asyncio.to_thread(until, cluster.holder("watched").client.pubsub_shardchannels)

    asyncio.run(main())


def test_an_ip_in_the_url_must_be_in_the_certificate(cluster, opening):
    url = cluster.url.replace("localhost", HOST)
    with pytest.raises(rankboard.StoreUnavailable, match="mismatch"), opening(url):
        pass


def test_sentinel_announces_an_ip_too(authority, opening):
    config = authority.config("localhost")
    with Server(*config, tls=True) as primary:
        monitor = f"sentinel monitor games {HOST} {primary.tls_port} 1"
        with Server(*config, monitor, sentinel=True, tls=True) as sentinel:
            url = f"valkeys+sentinel://localhost:{sentinel.tls_port}/games?{authority.trusted}"
            with opening(url) as boards:
                boards.create("b")


def test_an_unknown_certificate_is_accepted_only_on_request(authority, opening):
    with Server(*authority.config("a.example"), tls=True) as server:
        url = f"rediss://{HOST}:{server.tls_port}?retry=0"
        with opening(url + "&ssl_cert_reqs=none") as boards:
            boards.create("b")
        for option in ("ssl_cert_reqs=optional", "ssl_check_hostname=false"):
            with (
                pytest.raises(rankboard.StoreUnavailable, match="certificate verify"),
                opening(f"{url}&{option}"),
            ):
                pass
