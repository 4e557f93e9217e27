"""The files that `rsa audit` reads, as OpenSSL, OpenSSH, servers and spreadsheets write them."""

import base64
import gzip
import json
import shutil
import unittest

from auditing import AuditTest, of_kind


def ssh_blob(*fields):
    def field(value):
        data = (
            value.encode() if isinstance(value, str) else value.to_bytes(value.bit_length() // 8 + 1, "big")
        )
        return len(data).to_bytes(4, "big") + data

    return base64.b64encode(b"".join(map(field, fields))).decode()


def jwk(n, **more):
    return {
        "kty": "RSA",
        "e": "AQAB",
        "n": base64.urlsafe_b64encode(n.to_bytes(128, "big")).decode().rstrip("="),
        **more,
    }


def pem_of(n):
    """PKCS #1, for a modulus of 1023 or 1024 bits."""
    number = n.to_bytes(n.bit_length() // 8 + 1, "big")
    body = bytes([2, 0x81, len(number)]) + number + bytes([2, 1, 3])
    text = base64.encodebytes(bytes([0x30, 0x81, len(body)]) + body).decode()
    return f"-----BEGIN RSA PUBLIC KEY-----\n{text}-----END RSA PUBLIC KEY-----"


class Text(AuditTest):
    def setUp(self):
        super().setUp()
        p, q, r, s, t = self.primes(5, 512)
        self.a, self.b, self.sound = p * q, p * r, s * t

    def found(self, text, words="", encoding="utf-8"):
        """The line, the id or label, and the kind of each finding. The two weak keys must be factored."""
        self.write("in", text.encode(encoding))
        findings = self.audit(f"in {words}")
        self.assertEqual({int(f["modulus"], 16) for f in of_kind(findings, "factored")}, {self.a, self.b})
        return [(f["line"], f.get("id", f.get("label")), f["finding"][0]) for f in findings]

    def test_lists_of_hex(self):
        a, b, sound = f"{self.a:x}", f"{self.b:x}", f"{self.sound:x}"
        for end, encoding in [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "ascii"), ("\r\n", "utf-16")]:
            text = end.join(["Scan of May 2026", "# comment", f" 0X{a.upper()} ", "", f"00{sound}", f'"{b}"'])
            self.assertEqual(self.found(text, encoding=encoding), [(3, None, "f"), (6, None, "f")])
        self.assertEqual(
            self.found(f"Modulus={a.upper()}\nweb.crt: modulus = {b}\n"),
            [(1, None, "f"), (2, "web.crt", "f")],
        )

    def test_tables(self):
        rows = [("17", f"{self.a:x}"), ("ab" * 32, f"{self.sound:x}"), ("mail", f"{self.b:x}")]
        for mark in ",;\t| ":
            text = "".join(f"{name}{mark}{n}\n" for name, n in rows)
            self.assertEqual(self.found(text), [(1, "17", "f"), (3, "mail", "f")])
        expected = [(3, "17", "f"), (5, "mail", "f")]
        body = "".join(f'2048,"{n}",{name},10001,{"cd" * 300}\n' for name, n in rows)
        self.assertEqual(
            self.found("Our keys,,,,\nModulus bits,Modulus,ID,e,signature\n" + body + ",,,,\n"), expected
        )
        self.assertEqual(self.found("\nbits,key,id,e,signature\n" + body, "--column KEY"), expected)
        self.refuses(2, "no column named other", "rsa audit in --column other")

    def test_a_bad_line_is_reported_and_hides_nothing(self):
        text = f"{self.a:x}\n{self.sound:x}g\n#N/A\n{self.sound}\nx,1.2E+308\n{self.b:x}\n"
        self.assertEqual("".join(kind for _, _, kind in self.found(text)), "fiiiif")
        self.assertIn("4 entries could not be read", self.said)

    def test_ssh(self):
        a, b = (ssh_blob("ssh-rsa", 65537, n) for n in (self.a, self.b))
        other = ssh_blob("ssh-ed25519", 1 << 254)
        text = f'command="echo a b",no-pty ssh-rsa {a} me@home\nssh-ed25519 {other}\nssh-rsa {b}\nssh-rsa {a[:-8]}\n'
        self.assertEqual(self.found(text), [(1, "me@home", "f"), (3, None, "f"), (4, None, "i")])
        self.assertIn("skipped 1 ssh-ed25519", self.said)
        text = f"[git]:2222 ssh-rsa {a}\n# web:22 SSH-2.0-OpenSSH_9.2\n@revoked |1|c2FsdA==|aGFzaA== ssh-rsa {b}\n"
        self.assertEqual(self.found(text), [(1, "[git]:2222", "f"), (3, "|1|c2FsdA==|aGFzaA==", "f")])
        kind = "ssh-rsa-cert-v01@openssh.com"
        block = f'---- BEGIN SSH2 PUBLIC KEY ----\nComment: "x"\n{b[:64]}\n{b[64:]}\n---- END SSH2 PUBLIC KEY ----\n'
        self.assertEqual(len(self.found(f"{kind} {ssh_blob(kind, 'nonce', 3, self.a, 'more')}\n{block}")), 2)

    def test_no_row_is_taken_for_a_header_or_a_comment(self):
        a, b = f"{self.a:x}", f"{self.b:x}"
        header = "N,id,modulus,note\n"
        text = f'{header}1,ec,,no modulus\n#2,x,{a},"one\ntwo"\n{header}3,y,{b},N\n'
        self.assertEqual(self.found(text), [(3, "x", "f"), (6, "y", "f")])
        self.assertEqual(len(self.found(f"host,old modulus,new modulus\nweb,{a},{b}\n")), 2)
        self.assertEqual(self.found(f"{a},web\n{b},mail\n"), [(1, "web", "f"), (2, "mail", "f")])
        for text in (f"host,key,signature\nweb,{a},{b}\n", f"n,key\n101,{a}\n"):
            self.write("in", text.encode())
            self.refuses(2, "give --column", "rsa audit in")

    def test_joined_and_cut_files_hide_no_key(self):
        a, b = (f"ssh-rsa {ssh_blob('ssh-rsa', 65537, n)}" for n in (self.a, self.b))
        pem = pem_of(self.a)
        for text in (
            f"{a} me{b} you",
            f"{pem}{b}",
            f"{b} you{pem}",
            f"{pem[:99]}\n{a}\n{b}",
            json.dumps([{"key": a}, {"key": b}]),
        ):
            self.found(text)
        self.assertEqual(self.found(f'id,key\nweb,"{pem}"\nmail,{self.b:x}\n')[0], (2, "web", "f"))
        self.found(f"modulus:\n    00:b0:f1:\n    a9\n{pem}\n{b}")
        self.assertIn("audited 2 RSA keys", self.said)
        for rest in (f"x,{self.sound:x}L", json.dumps(jwk(self.sound))):
            self.assertEqual(self.found(f"{pem}\n{b}\n{rest}")[-1][2], "i")
        self.assertIn("i", [kind for _, _, kind in self.found(json.dumps([jwk(self.a), jwk(self.b)]) + pem)])

    def test_base64_may_start_with_two_slashes(self):
        pem = pem_of(self.sound | (1 << 600) - 1)
        self.assertIn("\n//", pem)
        self.write("in", pem.encode())
        self.assertEqual(self.audit("in"), [])

    def test_a_folder_with_an_earlier_report_and_a_compressed_file(self):
        (self.folder / "keys").mkdir()
        self.write("keys/list", f"{self.a:x}\n{self.b:x}\n".encode())
        for words in ("-o keys/may.txt", "--json -o keys/may.json"):
            self.attempt(f"rsa audit keys/list {words}")
        self.write("keys/more.gz", gzip.compress(b"f\n"))
        self.assertEqual([f["finding"] for f in self.audit("keys")], ["factored", "factored", "invalid"])

    def test_json_web_keys(self):
        self.found(json.dumps([{"n": jwk(self.a)["n"]}, {"kty": "RSA", "n": f"{self.b:x}"}]))
        keys = [jwk(self.a, kid="one"), {"kty": "EC", "crv": "P-256"}, jwk(self.b)]
        self.assertEqual(self.found(json.dumps({"keys": keys})), [(1, None, "f"), (1, "one", "f")])
        self.assertIn("skipped 1 EC", self.said)
        self.assertEqual(self.found(json.dumps(keys, indent=1)), [(2, "one", "f"), (12, None, "f")])
        text = "\n".join([json.dumps(keys[0]), '{"kty": "RSA"}', '{"kty": oops}', json.dumps(keys[2])])
        self.assertEqual(self.found(text), [(1, "one", "f"), (2, None, "i"), (3, None, "i"), (4, None, "f")])

    def test_names_stay_text(self):
        name = '\x1b[2J"\n: factored: \u202e'
        self.write("in", json.dumps([jwk(self.a, kid=name), jwk(self.b)]).encode())
        self.assertIn(name, [finding.get("id") for finding in self.audit("in")])
        report = self.attempt("rsa audit in").stdout.decode("ascii")
        self.assertEqual((report.count("\n"), report.count("\x1b")), (2, 0))

    def test_files_that_hold_no_key(self):
        for data, message in [
            (b"Dear Alice\n", "holds no key in a format"),
            (gzip.compress(b"f\n"), "compressed"),
            (f"{self.a}\n{self.b}\n".encode(), "in:1: it looks decimal"),
            (b"", "holds no key"),
        ]:
            self.write("in", data)
            self.refuses(2, message, "rsa audit in -o report")


@unittest.skipUnless(shutil.which("openssl"), "there is no openssl")
class Standard(AuditTest):
    def test_every_form_of_one_key_is_a_duplicate(self):
        self.shell("""
            pqrsa rsa keygen --bits 1024 --seed-file seed -o made; k=made/key-000001.pem
            mkdir -p keys/der; cp $k keys/private.pem
            openssl req -new -key $k -subj /CN=web -out keys/request.csr
            openssl req -x509 -key $k -subj /CN=web -text -out keys/web.crt
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ec.key -subj /CN=ec -out ec.crt
            cat ec.crt keys/web.crt keys/web.crt > keys/bundle.pem
            openssl rsa -in $k -pubout -out keys/spki.pem
            openssl rsa -in $k -RSAPublicKey_out | sed 's/$/\\r/' > keys/pkcs1.pem
            openssl x509 -in keys/web.crt -trustout -addtrust serverAuth -out keys/trusted.pem
            openssl crl2pkcs7 -nocrl -certfile keys/bundle.pem -out keys/bundle.p7b
            openssl x509 -in keys/web.crt -noout -modulus > keys/modulus.txt
            openssl x509 -in keys/web.crt -outform der -out keys/der/web
            openssl req -in keys/request.csr -outform der -out keys/der/request
            openssl rsa -in $k -pubout -outform der -out keys/der/spki
            openssl rsa -in $k -RSAPublicKey_out -outform der -out keys/der/pkcs1
            openssl rsa -in $k -outform der -out keys/der/private
            cat keys/der/web keys/der/web > keys/der/chain
            echo "0123abcd,$(base64 -w0 keys/der/web)" > keys/scan.csv
            openssl pkey -in $k -aes128 -passout pass:secret -out keys/locked.pem
            cp ec.key keys; echo notes > keys/README; ln -s .. keys/der/loop
            head -n 5 keys/request.csr > keys/cut.pem
        """)
        findings = self.audit("keys")
        sources = [finding["source"] for finding in of_kind(findings, "duplicate")]
        names = """bundle.p7b bundle.p7b bundle.pem bundle.pem der/chain der/chain der/pkcs1 der/private der/request
            der/spki der/web modulus.txt pkcs1.pem private.pem request.csr scan.csv spki.pem trusted.pem web.crt"""
        self.assertEqual(sources, [f"keys/{name}" for name in names.split()])
        self.assertEqual([finding["source"] for finding in of_kind(findings, "invalid")], ["keys/cut.pem"])
        self.assertRegex(
            self.said, "README holds no key(.|\n)*skipped 2 EC, 1 encrypted, 1 private key of another"
        )
        web = findings[-1]
        self.assertEqual(web["label"], "/CN=web")
        self.assertEqual(
            self.read("keys/web.crt").splitlines()[web["line"] - 1], b"-----BEGIN CERTIFICATE-----"
        )
