#!/usr/bin/env python3
"""Compares gpustd-nn with PyTorch, which computes in float64. It needs torch, torchvision, transformers and safetensors."""

import argparse
import copy
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

Tensors = dict[str, Tensor]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# The greatest error of any element, as a share of the greatest element.
TOLERANCES = {"f32": 1e-5, "bf16": 2e-2, "f16": 3e-3}
MODEL_TOLERANCES = {"f32": 1e-4, "bf16": 5e-2}


class Proof:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.worst: dict[str, float] = defaultdict(float)
        self.passed, self.failed = 0, 0

    def run(self, command: str, inputs: Tensors) -> Tensors:
        save_file(inputs, self.folder / "inputs.safetensors")
        subprocess.run([*shlex.split(self.options.program), command, self.folder], check=True)
        return load_file(self.folder / "outputs.safetensors", DEVICE)

    def expect(self, group: str, name: str, ours: Tensor, theirs: Tensor, tolerance: float) -> None:
        """Integers must be equal."""
        error = 0.0 if ours.shape == theirs.shape else float("inf")
        if not error and ours.numel():
            error = ((ours.double() - theirs.double()).abs().max() / theirs.double().abs().max().clamp(1e-30)).item()
        self.worst[group] = max(self.worst[group], error)
        if error <= (tolerance if theirs.is_floating_point() else 0):
            self.passed += 1
        else:
            self.failed += 1
            print(f"FAILED {group}, {name}: {tuple(ours.shape)} and {tuple(theirs.shape)} differ by {error:.3g}")


def self_attention(packed: Tensor, heads: int, is_causal: bool) -> Tensor:
    queries, keys, values = packed.unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return F.scaled_dot_product_attention(queries, keys, values, is_causal=is_causal).transpose(1, 2).flatten(2)


def operations(proof: Proof) -> None:
    cases: dict[str, Tensors] = defaultdict(dict)
    for name, tensor in proof.run("operations", {}).items():
        case, part = name.rsplit("|", 1)
        cases[case][part] = tensor
    known = {"torch": torch, "F": F, "attention": F.scaled_dot_product_attention, "self_attention": self_attention}
    for case, ours in sorted(cases.items()):
        _, dtype, python = case.split("|")
        inputs = {name: ours[name] for name in "abc" if name in ours}
        leaves = {name: own.double().requires_grad_() for name, own in inputs.items() if own.is_floating_point()}
        result = eval(python, known, inputs | leaves)
        proof.expect(f"operations in {dtype}", case, ours["result"], result, TOLERANCES[dtype])
        if result.is_floating_point():
            result.backward(ours["pull"].double())
            for name, leaf in leaves.items():
                assert leaf.grad is not None
                proof.expect(f"gradients in {dtype}", f"{case} {name}", ours[f"{name}.grad"], leaf.grad, TOLERANCES[dtype])


class Sampler(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pictures = nn.Sequential(
            *(nn.Conv2d(3, 6, 3, bias=False), nn.BatchNorm2d(6), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(6, 3, 1), nn.SiLU(), nn.AvgPool2d(2), nn.Flatten()),
        )
        self.words = nn.Embedding(11, 12)
        self.attention = nn.MultiheadAttention(12, 3, batch_first=True)
        self.head = nn.Sequential(
            *(nn.LayerNorm(12), nn.GELU(), nn.Dropout(0), nn.Linear(12, 7)),
            *(nn.Sigmoid(), nn.Linear(7, 5, bias=False), nn.Softmax(-1)),
        )

    def forward(self, inputs: Tensors) -> Tensor:
        seen, words = self.pictures(inputs["pictures"].to(DEVICE).double())[:, None], self.words(inputs["words"].to(DEVICE))
        read, _ = self.attention(words, words, words, attn_mask=torch.ones(6, 6, dtype=torch.bool, device=DEVICE).triu(1))
        result: Tensor = self.head(self.attention(seen, read, read)[0] + seen)
        return result


def layers(proof: Proof) -> None:
    start = Sampler()
    save_file(start.state_dict(), proof.folder / "model.safetensors")
    inputs = {"pictures": torch.randn(4, 3, 11, 10), "words": torch.randint(11, (4, 6)), "targets": torch.rand(4, 1, 5)}
    ours = proof.run("layers", inputs)
    rules: dict[str, Callable[[nn.Module], torch.optim.Optimizer]] = {
        "sgd": lambda model: torch.optim.SGD(model.parameters(), 0.05, momentum=0.9, weight_decay=0.1),
        "adamw": lambda model: torch.optim.AdamW(model.parameters(), 0.05, (0.8, 0.95), 1e-5, weight_decay=0.1),
    }
    for rule, make in rules.items():
        model = copy.deepcopy(start).to(DEVICE).double()
        optimizer = make(model)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 5, 0.01)
        for _ in range(5):
            optimizer.zero_grad()
            torch.autograd.backward(100 * F.mse_loss(model(inputs), inputs["targets"].to(DEVICE).double()))
            nn.utils.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            schedule.step()
        for name, theirs in (model.state_dict() | {"result": model.eval()(inputs)}).items():
            proof.expect(f"layers after {rule}", name, ours[f"{rule}.{name}"], theirs, MODEL_TOLERANCES["f32"])


def gpt2(proof: Proof) -> None:
    from transformers import GPT2Config, GPT2LMHeadModel

    # "The meaning of life is"
    prompt = torch.tensor([[464, 3616, 286, 1204, 318]])
    inputs = {"prompt": prompt, "text": prompt.clone()}
    if proof.options.gpt2:
        model = GPT2LMHeadModel.from_pretrained(proof.options.gpt2)
        for name in ("config.json", "model.safetensors"):
            (proof.folder / name).symlink_to(proof.options.gpt2.resolve() / name)
    else:
        sizes = {"n_layer": 2, "n_head": 2, "n_embd": 128, "vocab_size": 3701} if proof.options.small else {}
        model = GPT2LMHeadModel(GPT2Config.from_dict(sizes | {"bos_token_id": 0, "eos_token_id": 0}))
        # Biases start as zeros and norms as ones, and such a model repeats one token. Either would hide faults.
        for weight in model.parameters():
            weight.data += torch.randn_like(weight) * (0.1 if weight.dim() == 1 else 0.03)
        model.save_pretrained(proof.folder)
        inputs["text"] = torch.randint(model.config.vocab_size, (1, 140 if proof.options.small else 1024))
        inputs["batch"] = torch.randint(model.config.vocab_size, (2, 129 if proof.options.small else 1025))
    ours = proof.run("gpt2", inputs)
    nn.Module.to(model, DEVICE, torch.float64).eval()
    tokens = prompt.to(DEVICE)
    with torch.no_grad():
        proof.expect("GPT-2's logits in f32", "", ours["logits"], model(tokens).logits, MODEL_TOLERANCES["f32"])
        last = model(inputs["text"].to(DEVICE)).logits[0, -1]
        proof.expect("GPT-2's decoder", "logits", ours["decoder"], last, MODEL_TOLERANCES["bf16"])
        proof.expect("GPT-2's decoder", "choice", ours["choice"], ours["decoder"].argmax(), 0)
        for _ in range(20):
            tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(-1)], 1)
    proof.expect("GPT-2's 20 greedy tokens", "", ours["greedy"], tokens[0, -20:], 0)
    if "batch" in inputs:
        batch = inputs["batch"].to(DEVICE)
        loss = F.cross_entropy(model(batch[:, :-1]).logits.flatten(0, 1), batch[:, 1:].flatten())
        torch.autograd.backward(loss)
        proof.expect("GPT-2's loss in bf16", "", ours["loss"], loss, 1e-3)
        for name, weight in model.transformer.named_parameters():
            assert weight.grad is not None
            proof.expect("GPT-2's gradients in bf16", name, ours[name], weight.grad, 2 * MODEL_TOLERANCES["bf16"])


def resnet(proof: Proof) -> None:
    from torchvision.models import resnet18

    model, pictures = resnet18(), torch.randn((1, 3, 37, 45) if proof.options.small else (8, 3, 224, 224))
    if proof.options.resnet:
        model.load_state_dict(load_file(proof.options.resnet))
    else:
        # This gives the running averages values of their own.
        model(torch.randn(2, 3, 64, 64))
    save_file(model.state_dict(), proof.folder / "model.safetensors")
    theirs = model.to(DEVICE).double().eval()(pictures.to(DEVICE).double())
    for dtype, ours in proof.run("resnet", {"pictures": pictures}).items():
        proof.expect(f"ResNet-18's logits in {dtype}", "", ours, theirs, MODEL_TOLERANCES[dtype])


def main() -> int:
    checks = {check.__name__: check for check in (operations, layers, gpt2, resnet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the command that runs `proof`, such as 'gpustd-run proof.gpu'")
    parser.add_argument("--only", choices=checks, action="append", help="run this check; repeat it for more")
    parser.add_argument("--small", action="store_true", help="use sizes that suit the cpu device")
    parser.add_argument("--gpt2", type=Path, help="a model's folder, in place of seeded weights")
    parser.add_argument("--resnet", type=Path, help="a file of weights, in place of seeded ones")
    options = parser.parse_args()
    passed, failed = 0, 0
    for name in options.only or checks:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            proof = Proof(options, Path(folder))
            checks[name](proof)
        for group, error in sorted(proof.worst.items()):
            print(f"{group:32} worst error {error:.2g}", flush=True)
        passed, failed = passed + proof.passed, failed + proof.failed
    print(f"{passed} passed, {failed} failed, on {os.environ.get('GPUSTD_DEVICE', 'the default device')}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
