import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from compute.models import Quota
from tests.kit.compute import compute
from tests.kit.waiting import race

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDm8PEYpyG3B/lbo9VHNJX1rtF1LiY0j/9tdHGAt3rGD me@home"
FINGERPRINT = "44:eb:b9:43:5c:74:08:39:d5:ad:6b:25:1d:a6:57:87"  # From `ssh-keygen -l -E md5`.


def create(person, version="2.96", status=201, **fields):
    return compute(person, version).post(
        "/os-keypairs", {"keypair": {"name": "key", **fields}}, status=status
    )


def test_an_imported_key_has_the_fingerprint_that_ssh_gives_it(member):
    made = create(member, public_key=PUBLIC_KEY).json()["keypair"]
    assert (made["fingerprint"], "private_key" in made) == (FINGERPRINT, False)
    create(member, status=409, public_key=PUBLIC_KEY)


@pytest.mark.parametrize("kind", ["ssh", "x509"])
def test_a_generated_private_key_matches_and_is_shown_once(member, kind):
    made = create(member, "2.91", type=kind).json()["keypair"]
    text = made["public_key"].encode()
    public = (
        serialization.load_ssh_public_key(text)
        if kind == "ssh"
        else x509.load_pem_x509_certificate(text).public_key()
    )
    assert serialization.load_pem_private_key(made["private_key"].encode(), None).public_key() == public
    assert b"PRIVATE" not in compute(member).get("/os-keypairs/key", status=200).content


def test_2_92_stops_generating_and_allows_more_in_a_name(member):
    create(member, "2.92", 400)
    create(member, "2.91", 400, name="me@home.example", public_key=PUBLIC_KEY)
    create(member, "2.92", name="me@home.example", public_key=PUBLIC_KEY)


def test_the_first_version_has_no_type_and_its_own_statuses(member):
    assert "type" not in create(member, "2.1", 200, public_key=PUBLIC_KEY).json()["keypair"]
    compute(member, "2.1").delete("/os-keypairs/key", status=202)


@pytest.mark.parametrize("kind", ["ssh", "x509"])
@pytest.mark.parametrize("text", ["", " ", "ssh-rsa JUNK me", "ssh-rsa " + "A" * 2048, "ssh-ed25519", "é"])
def test_what_is_not_a_key_is_refused(member, kind, text):
    assert (
        "public_key" in create(member, status=400, type=kind, public_key=text).json()["badRequest"]["message"]
    )


def test_pages_are_in_the_order_of_names(member):
    for name in "cab":
        create(member, name=name, public_key=PUBLIC_KEY)
    page = compute(member).get("/os-keypairs?marker=a&limit=1").json()
    assert [each["keypair"]["name"] for each in page["keypairs"]] == ["b"]
    assert "marker=b" in page["keypairs_links"][0]["href"]


def test_racing_imports_never_pass_the_quota(member):
    Quota.objects.create(project_id=member.project_id, resource="key_pairs", limit=2)
    jobs = (
        lambda name=name: create(member, status=None, name=name, public_key=PUBLIC_KEY) for name in "abcde"
    )
    assert sorted(response.status_code for response in race(*jobs)) == [201, 201, 403, 403, 403]
