"""The models in PyTorch, eager or compiled. TF32 is off."""

import gc
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from .data import LEARNING_RATE, WEIGHT_DECAY, Array, Call, Function, Peer, Tree


def without_gradients(call: Call) -> Call:
    wrapped: Call = torch.no_grad()(call)
    return wrapped


class Setup:
    """Makes layers on one device, and compiles or does not."""

    def __init__(self, gpu: bool, compiled: bool) -> None:
        self.gpu, self.compiled = gpu, compiled
        self.device = torch.device("cuda" if gpu else "cpu")

    def put(self, x: Array, dtype: Any = None) -> Array:
        return torch.from_numpy(np.ascontiguousarray(x)).to(device=self.device, dtype=dtype)

    def jit(self, f: Function, graphs: bool = False) -> Any:
        """`graphs` asks for CUDA graphs, for the cases that launches bound."""
        mode = "reduce-overhead" if graphs and self.gpu else None
        return torch.compile(f, mode=mode, fullgraph=True, dynamic=False) if self.compiled else f

    def linear(self, weights: Tree, dtype: Any) -> Array:
        layer = nn.Linear(*weights[0].shape, device="meta")
        layer.weight, layer.bias = (nn.Parameter(self.put(w.T, dtype)) for w in weights)
        return layer

    def layer_norm(self, weights: Tree, dtype: Any) -> Array:
        layer = nn.LayerNorm(len(weights[0]))
        layer.weight, layer.bias = (nn.Parameter(self.put(w, dtype)) for w in weights)
        return layer

    def conv_norm(self, weights: Tree, stride: int) -> Array:
        n_out, size, _, n_in = weights[0].shape
        conv = nn.Conv2d(n_in, n_out, size, stride, size // 2, bias=False, device="meta")
        conv.weight = nn.Parameter(self.put(weights[0], torch.float16).permute(0, 3, 1, 2))
        norm = nn.BatchNorm2d(n_out, device=self.device)
        weight, bias, norm.running_mean, norm.running_var = (
            self.put(w, torch.float16) for w in weights[1:]
        )
        norm.weight, norm.bias = nn.Parameter(weight), nn.Parameter(bias)
        return nn.Sequential(conv, norm)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, setup: Setup, w: Tree, dtype: Any, batch: int, length: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (setup.layer_norm(w[name], dtype) for name in ("norm1", "norm2"))
        self.qkv, self.out, self.up, self.down = (
            setup.linear(w[name], dtype) for name in ("qkv", "out", "up", "down")
        )
        shape = batch, self.out.in_features // 64, length, 64
        for name in "keys", "values":
            self.register_buffer(name, torch.zeros(shape, dtype=dtype, device=setup.device))
            if setup.compiled:
                torch._dynamo.mark_static_address(getattr(self, name))

    def forward(self, x: Array, position: Any, mask: Array) -> Array:
        batch, length, _ = x.shape
        q, k, v = self.qkv(self.norm1(x)).view(batch, length, 3, -1, 64).permute(2, 0, 3, 1, 4)
        if position is None:  # Training, which needs no cache
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        elif mask is not None:  # Static shapes, for torch.compile
            self.keys[:, :, position] = k
            self.values[:, :, position] = v
            y = F.scaled_dot_product_attention(q, self.keys, self.values, attn_mask=mask)
        else:
            end = position + length
            self.keys[:, :, position:end] = k
            self.values[:, :, position:end] = v
            if length == 1:
                k, v = self.keys[:, :, :end], self.values[:, :, :end]
            y = F.scaled_dot_product_attention(q, k, v, is_causal=length > 1)
        x = x + self.out(y.transpose(1, 2).reshape(x.shape))
        return x + self.down(F.gelu(self.up(self.norm2(x)), approximate="tanh"))


class Gpt2(nn.Module):  # type: ignore[misc]
    """Its cache has room for `batch` sequences of `length` tokens."""

    def __init__(self, setup: Setup, w: Tree, dtype: Any, batch: int, length: int) -> None:
        super().__init__()
        self.length = length
        self.tokens = nn.Parameter(setup.put(w["tokens"], dtype))
        self.positions = nn.Parameter(setup.put(w["positions"], dtype))
        self.norm = setup.layer_norm(w["norm"], dtype)
        self.blocks = nn.ModuleList(Block(setup, b, dtype, batch, length) for b in w["blocks"])

    def embed(self, ids: Array, position: Any) -> Array:
        return F.embedding(ids, self.tokens) + self.positions[position : position + ids.shape[1]]

    def head(self, x: Array) -> Array:
        return F.linear(self.norm(x[:, -1]), self.tokens)

    def forward(self, ids: Array, position: Any) -> Array:
        if isinstance(position, int):
            x, mask = self.embed(ids, position), None
        else:
            x = F.embedding(ids, self.tokens) + self.positions[position]
            mask = (torch.arange(self.length, device=ids.device) <= position).view(1, 1, 1, -1)
        for block in self.blocks:
            x = block(x, position, mask)
        return self.head(x)

    def loss(self, ids: Array, targets: Array) -> Array:
        with torch.autocast(ids.device.type, torch.bfloat16):
            x = self.embed(ids, 0)
            for block in self.blocks:
                x = block(x, None, None)
            logits = F.linear(self.norm(x), self.tokens)
        return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, setup: Setup, weights: Tree, strides: list[int]) -> None:
        super().__init__()
        layers = []
        for w, stride in zip(weights[0], strides, strict=True):
            layers += [setup.conv_norm(w, stride), nn.ReLU(inplace=True)]
        self.path = nn.Sequential(*layers[:-1])
        self.shortcut = setup.conv_norm(weights[1], max(strides)) if weights[1] else nn.Identity()

    def forward(self, x: Array) -> Array:
        return self.path(x).add_(self.shortcut(x)).relu_()


class Torch(Peer):
    def __init__(self, gpu: bool, compiled: bool, counts_launches: bool) -> None:
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.setup, self.counts_launches = Setup(gpu, compiled), counts_launches

    def prefill(self, weights: Tree, ids: Array) -> Call:
        model, ids = Gpt2(self.setup, weights, torch.bfloat16, *ids.shape), self.setup.put(ids)
        run = self.setup.jit(lambda ids: model(ids, 0))
        return without_gradients(lambda: run(ids))

    def decode(self, weights: Tree, steps: int, dtype: str) -> Call:
        model = Gpt2(self.setup, weights, getattr(torch, dtype), 1, steps)
        positions = [
            torch.tensor([i], device=self.setup.device) if self.setup.compiled else i
            for i in range(steps)
        ]

        def step(ids: Array, position: Any) -> Tree:
            logits = model(ids, position)
            return logits, logits.argmax()

        step = self.setup.jit(step, graphs=True)

        def call() -> Array:
            token = 1
            for position in positions:
                if self.setup.compiled:
                    torch.compiler.cudagraph_mark_step_begin()
                logits, best = step(torch.tensor([[token]], device=self.setup.device), position)
                token = best.item()
            return logits.clone()

        return without_gradients(call)

    def gpt2_training(self, weights: Tree, ids: Array, targets: Array) -> Call:
        model = Gpt2(self.setup, weights, torch.float32, 0, 0)
        adam = torch.optim.AdamW(
            model.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )
        loss_of = self.setup.jit(model.loss)
        ids, targets = self.setup.put(ids), self.setup.put(targets)

        def call() -> Array:
            adam.zero_grad()
            loss = loss_of(ids, targets)
            loss.backward()
            adam.step()
            return loss.detach()

        return call

    def attention(self, *qkv: Array) -> Call:
        q, k, v = (self.setup.put(x, torch.bfloat16) for x in qkv)
        run = self.setup.jit(
            lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True)
        )
        return lambda: run(q, k, v)

    def resnet(self, weights: Tree, strides: list[list[int]], images: Array) -> Call:
        model = nn.Sequential(
            self.setup.conv_norm(weights["stem"], 2),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, 2, 1),
            *(Residual(self.setup, *pair) for pair in zip(weights["blocks"], strides, strict=True)),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            self.setup.linear(weights["head"], torch.float16),
        ).eval()
        images = self.setup.put(images, torch.float16).permute(0, 3, 1, 2)  # channels_last
        run = self.setup.jit(lambda x: model(x))
        return without_gradients(lambda: run(images))

    def training(self, layers: Tree, x: Array, labels: Array) -> Call:
        modules = [m for w in layers for m in (self.setup.linear(w, torch.float32), nn.ReLU())]
        model = nn.Sequential(*modules[:-1])
        adam = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
        loss_of = self.setup.jit(lambda x, y: F.cross_entropy(model(x), y), graphs=len(x) > 1)
        batches = list(zip(self.setup.put(x), self.setup.put(labels), strict=True))

        def call() -> Array:
            for batch in batches:
                if self.setup.compiled:
                    torch.compiler.cudagraph_mark_step_begin()
                adam.zero_grad()
                loss = loss_of(*batch)
                loss.backward()
                adam.step()
            return loss.detach().clone()

        return call

    def reset(self) -> None:
        if self.setup.compiled:
            torch.compiler.reset()
        gc.collect()
        if self.setup.gpu:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    def wait(self, result: Tree = None) -> None:
        if self.setup.gpu:
            torch.cuda.synchronize()

    def check(self, result: Tree) -> float:
        return float(result.flatten()[-16:].float().abs().mean())

    def compiles(self) -> int:
        return torch._dynamo.utils.counters["stats"]["unique_graphs"] if self.setup.compiled else 0

    def peak(self) -> Any:
        return torch.cuda.max_memory_allocated() if self.setup.gpu else None

    def launches(self, call: Call) -> int | None:
        if not (self.setup.gpu and self.counts_launches):
            return None
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
            self.wait()
        return sum(1 for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA)
