"""Runs the GPT-2 example against a forward pass in NumPy, and on bad input.

Usage: gpt2.py PROGRAM [UNITTEST_OPTION...]
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

PROGRAM = sys.argv.pop(1)
SKIPPED_STATUS = 77


def reference_logits(folder: Path, ids: list[int]) -> np.ndarray:
    """After each of the ids, in float64 and with no cache"""
    config = json.loads((folder / "config.json").read_text())
    saved = load_file(folder / "model.safetensors")
    w = {name.removeprefix("transformer."): tensor for name, tensor in saved.items()}

    def linear(name: str, x: np.ndarray) -> np.ndarray:
        return x @ w[name + ".weight"] + w[name + ".bias"]

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        deviation = np.sqrt(x.var(1, keepdims=True) + config["layer_norm_epsilon"])
        return (x - x.mean(1, keepdims=True)) / deviation * w[name + ".weight"] + w[name + ".bias"]

    x = w["wte.weight"][ids].astype(np.float64) + w["wpe.weight"][: len(ids)]
    for h in (f"h.{layer}." for layer in range(config["n_layer"])):
        parts = linear(h + "attn.c_attn", norm(h + "ln_1", x))
        q, k, v = parts.reshape(len(ids), 3, config["n_head"], -1).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(len(ids), dtype=bool), q @ k.mT / q.shape[2] ** 0.5, -np.inf)
        odds = np.exp(scores - scores.max(2, keepdims=True))
        mixed = odds / odds.sum(2, keepdims=True) @ v
        x = x + linear(h + "attn.c_proj", mixed.swapaxes(0, 1).reshape(x.shape))
        y = linear(h + "mlp.c_fc", norm(h + "ln_2", x))
        gate = (1 + np.tanh((2 / np.pi) ** 0.5 * (y + 0.044715 * y**3))) / 2
        x = x + linear(h + "mlp.c_proj", y * gate)
    return norm("ln_f", x) @ w["wte.weight"].T


class Example(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_with(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)

    def expect_agreement(self, folder: Path, ids: list[int], count: int) -> None:
        file = self.scratch / "logits.npy"
        result = self.run_with(folder, "--new", count, "--logits", file, *ids)
        self.assertEqual(result.returncode, 0, result.stderr)
        new = [int(word) for word in result.stdout.split()]
        expected = reference_logits(folder, ids + new[:-1])[len(ids) - 1 :]
        self.assertEqual(len(new), count)
        self.assertEqual(new, list(expected.argmax(1)))
        np.testing.assert_allclose(np.load(file), expected, 0, 2e-5 * np.abs(expected).max())


class Tiny(Example):
    """A random model, with the names that openai-community/gpt2 has"""

    def setUp(self) -> None:
        super().setUp()
        self.config = {"n_embd": 24, "n_head": 2, "n_layer": 4, "n_positions": 12}
        self.config |= {"vocab_size": 50, "layer_norm_epsilon": 0.01}
        weights = {"ln_f": (24,)}
        for h in (f"h.{layer}." for layer in range(4)):
            weights |= {h + "ln_1": (24,), h + "attn.c_attn": (24, 72), h + "attn.c_proj": (24, 24)}
            weights |= {h + "ln_2": (24,), h + "mlp.c_fc": (24, 96), h + "mlp.c_proj": (96, 24)}
        shapes = {"wte.weight": (50, 24), "wpe.weight": (12, 24)}
        for name, shape in weights.items():
            shapes |= {name + ".weight": shape, name + ".bias": shape[-1:]}
        draw = np.random.default_rng(0).standard_normal
        self.tensors = {name: 0.4 * draw(shape, np.float32) for name, shape in shapes.items()}

    def saved(self) -> Path:
        (self.scratch / "config.json").write_text(json.dumps(self.config))
        save_file(self.tensors, self.scratch / "model.safetensors")
        return self.scratch

    def expect_refusal(self, message: str, *arguments: object) -> None:
        result = self.run_with(*arguments)
        self.assertIn(message, result.stderr)
        self.assertEqual((result.stdout, result.returncode > 0), ("", True))

    def test_it_fills_every_position(self) -> None:
        self.expect_agreement(self.saved(), [49, 0, 7], 9)

    def test_bad_arguments(self) -> None:
        folder = self.saved()
        self.expect_refusal("Usage: ingot-gpt2 FOLDER")
        self.expect_refusal("give at least one token id", folder)
        self.expect_refusal("'cat' is not an integer", folder, "cat")
        self.expect_refusal("there is no option --old", folder, "--old", 1)
        self.expect_refusal("--new needs a value", folder, 1, "--new")
        self.expect_refusal("--new must be at least 1", folder, "--new", 0, 1)
        self.expect_refusal("the id 50 is not from 0 to 49", folder, "--new", 1, 3, 50)
        self.expect_refusal("the id -1 is not from 0 to 49", folder, "--new", 1, -1)
        self.expect_refusal("2 given and 11 new tokens are too many", folder, "--new", 11, 1, 2)

    def test_bad_files(self) -> None:
        self.expect_refusal("there is no folder", self.scratch / "absent", 1)
        self.expect_refusal("config.json", self.scratch, 1)
        (self.saved() / "model.safetensors").unlink()
        self.expect_refusal("model.safetensors", self.scratch, 1)
        del self.tensors["h.3.mlp.c_fc.bias"]
        self.expect_refusal("has no tensor h.3.mlp.c_fc.bias", self.saved(), 1)
        self.config["n_head"] = 5
        self.expect_refusal("n_head does not divide", self.saved(), 1)
        self.config["vocab_size"] = 51
        self.expect_refusal("wte.weight has shape (50, 24), but", self.saved(), 1)
        del self.config["n_embd"]
        self.expect_refusal("config.json gives no positive n_embd", self.saved(), 1)


class Published(Example):
    def test_distilgpt2(self) -> None:
        try:
            from huggingface_hub import hf_hub_download

            for name in "config.json", "model.safetensors":
                file = Path(hf_hub_download("distilbert/distilgpt2", name))
        except Exception as error:
            print(f"Skipped, since distilbert/distilgpt2 cannot be downloaded: {error}")
            self.skipTest("no model")
        # "The capital of France is"
        self.expect_agreement(file.parent, [464, 3139, 286, 4881, 318], 12)


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(1 if not outcome.wasSuccessful() else SKIPPED_STATUS if outcome.skipped else 0)
