"""The arithmetic of `rsa audit`, against pairwise gcds; its corpus; and its life as a long job."""

import itertools
import json
import math
import shutil
import stat
import unittest

from auditing import AuditTest, hex_lines, of_kind, splittable
from harness import BIN, MPI_SETTINGS, SAMPLES, flipped
from test_ranks import has_mpi, mpirun
from test_resume import ONE_STEP


class Sharing(AuditTest):
    def test_every_pattern_at_mixed_sizes(self):
        moduli = self.mixture(300)
        expected = self.check(moduli)
        self.assertEqual(self.check(moduli, "--memory 1MiB --threads 1"), expected)

    def test_sound_keys_give_an_empty_report(self):
        primes = self.primes(40)
        self.assertEqual(self.check([p * q for p, q in zip(primes[::2], primes[1::2])]), [])
        self.assertEqual(self.check([primes[0] * primes[1]]), [])

    def test_equal_moduli_are_not_factored(self):
        p, q = self.primes(2)
        findings = self.check([p * q] * 3)
        self.assertEqual([finding["same_as"]["line"] for finding in findings], [2, 1, 1])

    def test_a_modulus_whose_primes_are_both_shared_is_split(self):
        primes = self.primes(600, 512)
        ring = [p * q for p, q in zip(primes, primes[1:] + primes[:1])]
        complete = [p * q for p, q in itertools.combinations(primes[:35], 2)]
        for moduli in (ring, complete, [15, 21, 35]):
            self.assertEqual(len(self.check(moduli)), len(moduli))

    def test_random_small_numbers(self):
        for bits, count in [(4, 12), (8, 40), (20, 60), (64, 200), (65, 200), (900, 400)]:
            with self.subTest(bits=bits):
                self.check([self.random.getrandbits(bits) for _ in range(count)])

    def test_random_products_of_a_few_primes(self):
        primes = self.primes(200, 320)
        for pool, count in [(3, 6), (6, 10), (40, 30), (200, 500)]:
            choose = self.random.choices
            self.check([math.prod(choose(primes[:pool], k=self.random.randint(1, 4))) for _ in range(count)])

    def test_multiples_hide_nothing(self):
        primes = self.primes(800, 512)
        keys = [p * q for p, q in zip(primes[::2], primes[1::2])]
        # The only key that splits the first is larger than one multiple of it, and smaller than another.
        hostile = [3 * keys[0], primes[0] * 5**1000, math.prod(keys) * 7, primes[5]]
        findings = self.check(keys + hostile)
        self.assertEqual([finding["line"] for finding in of_kind(findings, "invalid")], [len(keys) + 4])

    def test_one_prime_in_every_key(self):
        p, *others = self.primes(20001, 96)
        self.write("moduli", hex_lines(p * q for q in others))
        factors = [
            {int(factor, 16) for factor in finding["factors"]}
            for finding in self.audit("moduli --memory 1MiB")
        ]
        self.assertEqual(factors, [{p, q} for q in others])

    def test_broken_moduli_are_invalid_and_still_break_others(self):
        p, q, r, s = self.primes(4)
        findings = self.check([0, 1, 2, 1 << 500, 8 * p * r, p * q, q * s * 4, 0])
        reasons = [finding["reason"].split()[-1] for finding in of_kind(findings, "invalid")]
        self.assertEqual(reasons, ["zero", "one", "even", "even", "even", "even", "zero"])

    def test_a_giant_modulus(self):
        p, q, r, s = self.primes(4)
        self.check([p * q, r * s, p * 3**700_000])
        self.write("giant", b"f" * (2**25 + 1) + b"\n")
        self.refuses(2, "giant:1: the modulus is past the limit", "rsa audit giant")

    def test_more_keys_than_the_sort_can_hold(self):
        primes = self.primes(30000, 64)
        moduli = [p**32 for p in primes] + [primes[7] ** 32, primes[9] * primes[20000]]
        self.write("moduli", hex_lines(moduli))
        findings = self.audit("moduli --memory 4MiB")
        self.assertEqual([finding["line"] for finding in findings], [8, 10, 20001, 30001, 30002])

    @unittest.skipUnless((BIN / "pqrsa-emulated").exists(), "this build has no emulator")
    def test_on_an_emulated_card(self):
        moduli = self.mixture(30)
        self.program = "pqrsa-emulated"
        self.check(moduli, "--backend cuda-emulated")

    @unittest.skipUnless(has_mpi(), "this build has no MPI")
    def test_on_ranks(self):
        primes = self.primes(200, 1024)
        moduli = self.mixture(150) + [p * q for p, q in zip(primes, primes[1:])]
        self.write("old", hex_lines(moduli[::2]))
        self.write("new", hex_lines(moduli[1::2]))
        self.audit("old --save alone")
        expected = self.audit("new --against alone")
        self.attempt("rsa audit old --save together --memory 1MiB", wrapper=mpirun(3), **MPI_SETTINGS)
        self.assertEqual(self.read("together"), self.read("alone"))
        self.assertEqual(self.audit("new --against together", wrapper=mpirun(2), **MPI_SETTINGS), expected)


class Corpus(AuditTest):
    def test_batches_find_what_one_audit_of_all_would(self):
        moduli = self.mixture(90)
        for index in range(3):
            old, new = moduli[: 34 * index], moduli[34 * index : 34 * index + 34]
            self.write(f"batch{index}", hex_lines(new))
            against = f"--against corpus{index - 1}" if index else ""
            findings = of_kind(self.audit(f"batch{index} --save corpus{index} {against}"), "factored")
            found = {34 * int(finding["source"][-1]) + finding["line"] for finding in findings}
            broken = splittable(old + new)
            self.assertLessEqual(broken - splittable(old), found)
            self.assertLessEqual(found, broken)
            self.assertEqual(
                *([line for line in sorted(some) if line > len(old)] for some in (found, broken))
            )

    def test_old_keys_are_named_only_when_new_ones_break_them(self):
        p, q, r, s, t, u, v, w, x, *rest = self.primes(4009)
        sound = [a * b for a, b in zip(rest[::2], rest[1::2])]
        self.write("old", hex_lines([p * q, r * s, r * t, u * v, *sound]))
        self.audit("old --save corpus")
        (self.folder / "old").unlink()

        def names(*new):
            self.write("new", hex_lines(new))
            return [(f["source"], f["line"], f["finding"]) for f in self.audit("new --against corpus")]

        self.assertEqual(names(w * x), [])
        self.assertEqual(names(p * w), [("new", 1, "factored"), ("old", 1, "factored")])
        self.assertEqual(names(u * v), [("new", 1, "duplicate")])
        self.assertEqual(
            names(p * u), [("new", 1, "factored"), ("old", 1, "factored"), ("old", 4, "factored")]
        )
        # A new copy of a weak key is weak.
        self.assertEqual(names(r * s)[:2], [("new", 1, "duplicate"), ("new", 1, "factored")])

    def test_a_damaged_corpus_is_refused(self):
        self.write("old", hex_lines([15, 77]))
        self.audit("old --save corpus")
        whole = self.read("corpus")
        for damaged in [whole[:-1], whole + b"x", *(flipped(whole, i) for i in range(16, len(whole)))]:
            self.write("bad", damaged)
            self.refuses(2, "corpus bad is damaged", "rsa audit old --against bad -o report")
        self.write("bad", flipped(whole, 8))
        self.refuses(2, "has version 5", "rsa audit old --against bad")
        self.refuses(2, "old is not a corpus", "rsa audit old --against old")
        self.refuses(2, "name it with --against", "rsa audit corpus")
        self.refuses(2, "corpus", "rsa audit old --against corpus --save corpus --force")
        self.assertEqual(json.loads(self.pqrsa("key inspect corpus --json"))["kind"], "corpus")

    def test_the_first_version_opens(self):
        shutil.copy(SAMPLES / "v1.corpus", self.folder)
        findings = self.audit("- --against v1.corpus", stdin=f"{11 * 101:x}\n".encode())
        self.assertEqual(
            [(f["source"], f.get("id"), f["factors"]) for f in findings],
            [("-", None, ["b", "65"]), ("may.csv", "mail", ["7", "b"])],
        )


class Jobs(AuditTest):
    def test_the_outputs_are_private_and_replace_nothing(self):
        (self.folder / "keys").mkdir()
        self.write("keys/a", b"f\n15\n")
        self.assertEqual(self.attempt("rsa audit keys -o report --save corpus").returncode, 1)
        self.assertEqual(self.read("report"), b"keys/a:1: factored: 3 * 5\nkeys/a:2: factored: 3 * 7\n")
        for name in ("report", "corpus"):
            self.assertEqual(stat.S_IMODE((self.folder / name).stat().st_mode), 0o600)
        self.refuses(2, "report already exists", "rsa audit keys -o report")
        self.refuses(2, "keys/a", "rsa audit keys -o keys/a --force")
        self.refuses(2, "keys/a", "rsa audit keys/a --save keys/a --force")
        self.refuses(2, "the same file", "rsa audit keys -o same --save same")
        self.refuses(2, "missing", "rsa audit keys missing -o other")

    def test_it_resumes_from_every_step_to_the_same_report(self):
        primes = self.primes(140, 1024)
        (self.folder / "keys").mkdir()
        self.write("old", hex_lines([primes[0] * 3, 35]))
        self.write("keys/new", hex_lines([p * q for p, q in zip(primes, primes[1:])] + [55]))
        self.audit("old --save corpus")
        command = "rsa audit keys --against corpus --json"
        self.attempt(f"{command} --save expected.corpus -o expected")
        for step in itertools.count():
            budget = f"--memory {(1, 64)[step % 2]}MiB"
            result = self.attempt(f"{command} --save next -o keys/report {ONE_STEP} {budget}")
            if result.returncode != 75:
                break
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertGreater(step, 20)
        self.assertEqual(self.read("keys/report"), self.read("expected"))
        self.assertEqual(self.read("next"), self.read("expected.corpus"))
        self.assertEqual(list(self.folder.rglob("*.work")), [])

    def test_a_stopped_audit_is_bound_to_its_keys(self):
        self.write("moduli", hex_lines(self.mixture(30)))
        self.assertEqual(self.attempt(f"rsa audit moduli -o report {ONE_STEP}").returncode, 75)
        self.assertIn(b"rsa audit", self.attempt("status report").stdout)
        self.write("moduli", b"f\n")
        self.refuses(2, "another", "rsa audit moduli -o report")
        self.refuses(2, "cannot resume", "rsa audit - -o piped --max-time 5", stdin=b"f\n")

    def test_plan(self):
        self.write("bench", self.pqrsa("bench --quick --json"))
        small, large = (
            json.loads(self.pqrsa(f"plan --audit {count} --memory 512MiB --bench bench --json"))["audit"]
            for count in (400_000, 4_000_000)
        )
        self.assertGreater(large["seconds"], 10 * small["seconds"])
        self.assertGreater(large["disk_bytes"], 4_000_000 * 256)
        self.assertLessEqual(large["memory_bytes"], 512 << 20)
        self.refuses(2, "--bits", "plan --audit 5 --size 1MiB")
