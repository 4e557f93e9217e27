"""Two parties train one logistic regression on encrypted gradients.

A bank has the labels and some features of its customers, and a shop has other features of the same people. The bank
encrypts its residuals, from which the shop could read the labels. The shop turns them into its own encrypted
gradient, and masks that before the bank decrypts it. So the shop never sees a residual, and the bank never sees the
shop's features or gradient. The bank does see the shop's part of each score.
"""

import secrets

import numpy as np
from numpy.typing import NDArray

from pqrsa.paillier import EncryptedArray, PrivateKey

Floats = NDArray[np.float64]

CUSTOMERS, BANK_FEATURES, SHOP_FEATURES = 400, 3, 5
STEPS, LEARNING_RATE = 20, 1.0
# Numbers travel as integers in this unit, so that a mask can be far larger than they are and lose no digit.
UNIT = 2**32
MASK_BITS = 256


def sigmoid(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores)))


def fixed_point(numbers: Floats) -> NDArray[np.int64]:
    return np.rint(numbers * UNIT).astype(np.int64)


class Bank:
    def __init__(self, features: Floats, labels: Floats) -> None:
        self.key = PrivateKey.generate()
        self.features, self.labels = features, labels
        self.weights = np.zeros(features.shape[1])

    def step(self, shop_scores: Floats) -> bytes:
        """Updates its own weights, and returns the encrypted residuals."""
        residuals = sigmoid(self.features @ self.weights + shop_scores) - self.labels
        self.weights -= LEARNING_RATE * (residuals @ self.features) / len(residuals)
        return self.key.public_key.encrypt(fixed_point(residuals)).to_bytes()

    def decrypt(self, message: bytes) -> list[int]:
        return [int(number) for number in self.key.decrypt(EncryptedArray.load(message))]


class Shop:
    def __init__(self, features: Floats) -> None:
        self.features = features
        self.weights = np.zeros(features.shape[1])

    def step(self, bank: Bank) -> None:
        residuals = EncryptedArray.load(bank.step(self.features @ self.weights))
        masks = [secrets.randbits(MASK_BITS) for _ in self.weights]
        masked = bank.decrypt((residuals @ fixed_point(self.features) + masks).to_bytes())
        gradient = np.array([(number - mask) / UNIT**2 for number, mask in zip(masked, masks)])
        self.weights -= LEARNING_RATE * gradient / len(residuals)


def train_in_the_clear(features: Floats, labels: Floats) -> Floats:
    weights = np.zeros(features.shape[1])
    for _ in range(STEPS):
        weights -= LEARNING_RATE * ((sigmoid(features @ weights) - labels) @ features) / len(labels)
    return weights


def main() -> None:
    random = np.random.default_rng(1)
    features = random.normal(size=(CUSTOMERS, BANK_FEATURES + SHOP_FEATURES))
    chances = sigmoid(features @ random.normal(size=features.shape[1]))
    labels = (random.random(CUSTOMERS) < chances).astype(np.float64)

    bank, shop = Bank(features[:, :BANK_FEATURES], labels), Shop(features[:, BANK_FEATURES:])
    for _ in range(STEPS):
        shop.step(bank)
    weights = np.concatenate([bank.weights, shop.weights])
    difference = np.abs(weights - train_in_the_clear(features, labels)).max()
    print(f"accuracy {np.mean((features @ weights > 0) == labels):.1%}")
    print(f"largest difference from plain training {difference:.1e}")
    if difference > 1e-8:
        raise SystemExit("the two models differ")


if __name__ == "__main__":
    main()
