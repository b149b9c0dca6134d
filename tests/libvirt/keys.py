"""The keys and certificates with which the tests reach the lab's hosts. Each lab makes its own."""

import subprocess


def make_ssh_key(path):
    """Returns the public half."""
    _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
    return path.with_suffix(".pub").read_text()


def make_authority(folder):
    """Its files have the names that libvirt looks for in a `pkipath`, as have those of `certify`."""
    folder.mkdir()
    _make_certificate(folder, "ca", "lab", "basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign")


def certify(authority, folder, role, addresses=()):
    """`role` is "client" or "server"."""
    extensions = ["basicConstraints=CA:FALSE", "keyUsage=digitalSignature,keyEncipherment"]
    extensions += [f"extendedKeyUsage={role}Auth"]
    if addresses:
        extensions += ["subjectAltName=" + ",".join(f"IP:{address}" for address in addresses)]
    signer = ("-CA", authority / "cacert.pem", "-CAkey", authority / "cakey.pem")
    _make_certificate(folder, role, role, *extensions, signer=signer)


def _make_certificate(folder, role, name, *extensions, signer=()):
    _run(
        *("openssl", "req", "-x509", "-config", "/dev/null", "-subj", f"/CN={name}", "-days", "2", *signer),
        *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"),
        *("-keyout", folder / f"{role}key.pem", "-out", folder / f"{role}cert.pem"),
        *(f"-addext={extension}" for extension in extensions),
    )


def _run(*command):
    subprocess.run(command, check=True, capture_output=True)
