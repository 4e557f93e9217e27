"""What the tests of `rsa audit` share: primes, the pairwise oracle, and a way to read reports."""

import itertools
import json
import math

from harness import CommandTest, lines


def splittable(moduli):
    """The lines, from 1, of the odd moduli that have a proper gcd with some other."""
    distinct = set(moduli) - {0}
    broken = {n for n in distinct if n % 2 and any(1 < math.gcd(n, m) < n for m in distinct)}
    return {line for line, n in enumerate(moduli, 1) if n in broken}


def hex_lines(moduli):
    return lines(f"{n:x}" for n in moduli)


def of_kind(findings, kind):
    return [finding for finding in findings if finding["finding"] == kind]


class AuditTest(CommandTest):
    def primes(self, count, bits=256):
        words = f"primes --bits {bits} --count {count} --seed-file seed"
        return [int(word) for word in self.pqrsa(words).split()]

    def findings_in(self, report):
        findings = [json.loads(line) for line in report.splitlines()]
        for finding in of_kind(findings, "factored"):
            factors = [int(factor, 16) for factor in finding["factors"]]
            self.assertEqual(math.prod(factors), int(finding["modulus"], 16))
            self.assertGreater(min(factors), 1)
        return findings

    def audit(self, words, **options):
        """Returns the findings, and keeps standard error in `said`."""
        result = self.attempt(f"rsa audit --json {words}", **options)
        self.said = result.stderr.decode()
        findings = self.findings_in(result.stdout)
        self.assertEqual(result.returncode, 1 if of_kind(findings, "factored") else 0, self.said)
        self.assertNotIn("failed its check", self.said)
        return findings

    def check(self, moduli, words="", **options):
        """Holds an audit of these moduli to the oracle."""
        self.write("moduli", hex_lines(moduli))
        findings = self.audit(f"moduli {words}", **options)
        self.assertEqual(
            [finding["line"] for finding in of_kind(findings, "factored")], sorted(splittable(moduli))
        )
        repeated = [line for line, n in enumerate(moduli, 1) if n > 1 and n % 2 and moduli.count(n) > 1]
        self.assertEqual([finding["line"] for finding in of_kind(findings, "duplicate")], repeated)
        for finding in findings:
            self.assertEqual(int(finding["modulus"], 16), moduli[finding["line"] - 1])
        return findings

    def mixture(self, count):
        """Keys of three sizes, with every way of sharing."""
        small, middle, large = (iter(self.primes(2 * count, bits)) for bits in (128, 256, 700))
        moduli = [next(pool) * next(pool) for pool in (small, middle, large) for _ in range(count // 3)]
        p, q, r, s, t = itertools.islice(middle, 5)
        moduli += [p * q, p * r, q * r, s * t, s * next(large), s * t, moduli[0], t * next(small), 0, 2 * s]
        self.random.shuffle(moduli)
        return moduli
