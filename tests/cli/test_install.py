"""The program and the library, installed from this build and from its package."""

import json
import re
import shutil
from pathlib import Path

from harness import MPI_SETTINGS, ROOT, records, stream_primes
from installed import BUILD, CMAKE, InstalledTest, cached
from test_docs import broken_links
from test_ranks import has_mpi, mpirun


class Installed(InstalledTest):
    def test_a_moved_installation_serves_the_example_and_keeps_its_contract(self):
        self.call(CMAKE, "--install", BUILD, "--prefix", "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        self.check_program(prefix)
        for path in prefix.rglob("*.cmake"):
            self.assertNotIn(str(BUILD), path.read_text())
        for name in ("doc/pqrsa/README.md", "doc/pqrsa/docs/formats.md", "pqrsa/slurm/array.sbatch"):
            self.assertTrue((prefix / "share" / name).exists(), name)
        self.assertEqual(broken_links(prefix / "share/doc/pqrsa"), [])

        self.build(
            ROOT / "tests/cli/consumer",
            "consumer",
            f"-DCMAKE_PREFIX_PATH={prefix}",
            f"-DEXAMPLE={prefix / 'share/doc/pqrsa/examples/library'}",
            f"-DWANTED_VERSION={cached('CMAKE_PROJECT_VERSION')}",
            f"-DWITH_MPI={bool(has_mpi())}",
        )
        self.check_example(self.folder / "consumer/example/example")
        self.check_contract(self.folder / "consumer/checks")
        self.check_calls(self.folder / "consumer")
        self.check_exports(prefix)

    def check_calls(self, programs):
        result = self.call(programs / "calls")
        self.assertEqual(result.stdout + result.stderr, b"")
        self.assertEqual(self.pqrsa("rsa decrypt --key rsa/key-000001.pem oaep"), b"hello")
        self.pqrsa("dsa verify --key dsa/key-000001.pem --signature dsa.sig", stdin=b"hello")
        resumed = self.attempt("keygen --size 64KiB --prime-bits 512 --seed-file seed -o left")
        self.assertIn(b"resuming from left.work", resumed.stderr)
        self.assertEqual(self.read("left.key"), self.read("twin.key"))
        if has_mpi():
            self.call(*mpirun(4), programs / "ranks", **MPI_SETTINGS)
            self.assertEqual([self.read("even.key"), self.read("odd.key")], [self.read("twin.key")] * 2)

    def check_exports(self, prefix):
        """Requires that every exported name is one that the headers declare."""
        declared = set(re.findall(r"\w+", "".join(map(Path.read_text, prefix.glob("include/pqrsa/*")))))
        (library,) = prefix.glob("lib*/libpqrsa.so")
        listing = self.call("nm", "--dynamic", "--defined-only", "--demangle", library).stdout.decode()
        names = re.findall(r"(?m)^\w+ \w (?:typeinfo (?:name )?for |vtable for )?([\w:]+)", listing)
        self.assertIn("pqrsa::rsa::sign", names)
        for name in names:
            self.assertTrue(name.startswith("pqrsa::"), name)
            self.assertLessEqual(set(re.findall(r"\w+", name)), declared, name)

    def test_the_commands_can_include_no_layer(self):
        entries = json.loads((BUILD / "compile_commands.json").read_text())
        commands = [entry["command"] for entry in entries if Path(entry["file"]).parent == ROOT / "host/cli"]
        self.assertEqual(set(re.findall(r"/include/(pqrsa_\w+)", " ".join(commands))), {"pqrsa_cli"})

    def check_contract(self, checks):
        self.copy_samples()
        (self.folder / "scratch").mkdir()
        self.pqrsa("keygen --size 320 --prime-bits 512 --purpose blind -o blind")
        piped = self.random.randbytes(3 << 20)
        # It must not take itself for a rank, whatever launched it.
        result = self.call(checks, stdin=piped, CUDA_VISIBLE_DEVICES="", OMPI_COMM_WORLD_SIZE="2")
        self.assertEqual(result.stdout + result.stderr, b"")

        self.assertEqual((self.folder / "made.key").stat().st_mode & 0o777, 0o600)
        self.assertEqual(self.pqrsa("decrypt --key v1.key hello.pq"), b"hello")
        self.assertEqual(self.pqrsa("kem decaps --key v1.key kem -o -"), self.read("sent"))
        self.pqrsa("verify --key v1.pub --signature stdin.sig", stdin=piped)
        self.assertEqual(self.read("primes"), records(stream_primes(100, 20), 13))

    def test_the_program_from_a_tarball(self):
        tarball = self.package("TGZ", "pqrsa-*.tar.gz")
        shutil.unpack_archive(tarball, self.folder)
        prefix = self.folder / tarball.name.removesuffix(".tar.gz")
        self.check_program(prefix)
        for pattern in ("include/pqrsa/pqrsa.hpp", "lib*/libpqrsa.a", "lib*/cmake/pqrsa/pqrsa-config.cmake"):
            self.assertTrue(list(prefix.glob(pattern)), pattern)
