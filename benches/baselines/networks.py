"""PyTorch's side of the neural networks: `networks.py CASE COUNT EACH [FOLDER]`. See gpustd-nn/bench and measure.rs."""

import gzip
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

VOCABULARY, POSITIONS, WIDTH, LAYERS, HEADS = 50_257, 1024, 768, 12, 12
SAMPLES, BUDGET = 12, 1.5


def repeat(units: int, work: Callable[[], object]) -> None:
    work()
    torch.cuda.synchronize()
    first = time.perf_counter()
    for _ in range(SAMPLES):
        start = time.perf_counter_ns()
        work()
        torch.cuda.synchronize()
        print("sample", time.perf_counter_ns() - start, units, file=sys.stderr)
        if time.perf_counter() - first > BUDGET:
            break


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU("tanh"), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x: Tensor, places: Tensor, cache: Tensor | None, mask: Tensor | None) -> Tensor:
        packed = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = packed.unbind()
        if cache is not None:
            keys, values = cache.index_copy_(3, places, packed[1:]).unbind()
        attended = F.scaled_dot_product_attention(queries, keys, values, mask, is_causal=cache is None)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x.add(self.mlp(x))


class Gpt2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.blocks, self.norm = nn.ModuleList(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH)
        for weight in self.parameters():
            if weight.dim() > 1:
                nn.init.normal_(weight, std=0.02)

    def forward(self, tokens: Tensor, places: Tensor, caches: Tensor | None = None) -> Tensor:
        x = self.words(tokens) + self.places(places)
        mask = None
        if caches is not None:
            mask = torch.where(torch.arange(caches.shape[4], device="cuda")[None] <= places, 0.0, -torch.inf).to(x.dtype)
        for index, block in enumerate(self.blocks):
            x = block(x, places, None if caches is None else caches[index], mask)
        return F.linear(self.norm(x), self.words.weight)


@torch.no_grad()
def generate(count: int) -> None:
    model = Gpt2().cuda().bfloat16()
    caches = torch.zeros(LAYERS, 2, 1, HEADS, count, WIDTH // HEADS, dtype=torch.bfloat16).cuda()
    token, place = torch.zeros(1, 1, dtype=torch.long).cuda(), torch.zeros(1, dtype=torch.long).cuda()

    def step() -> None:
        token.copy_(model(token, place, caches).argmax(-1))
        place.add_(1)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    def text() -> None:
        place.zero_()
        for _ in range(count):
            graph.replay()
            token.item()

    repeat(count, text)


def train(count: int, batch: int, is_compiled: bool) -> None:
    model, tokens, places = Gpt2().cuda(), torch.randint(VOCABULARY, (batch, count + 1)).cuda(), torch.arange(count).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, (0.9, 0.95), weight_decay=0.1, fused=True)

    def eager_loss() -> Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            return F.cross_entropy(model(tokens[:, :-1], places).flatten(0, 1), tokens[:, 1:].flatten())

    loss = torch.compile(eager_loss) if is_compiled else eager_loss

    def steps() -> None:
        for _ in range(4):
            torch.autograd.backward(loss())
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    repeat(4 * batch * count, steps)
    print(torch.cuda.max_memory_allocated())


@torch.no_grad()
def resnet(side: int, batch: int) -> None:
    from torchvision.models import resnet18

    torch.backends.cudnn.benchmark = True
    model = resnet18().cuda().bfloat16().eval().to(memory_format=torch.channels_last)
    pictures = torch.randn(batch, 3, side, side).cuda().bfloat16().contiguous(memory_format=torch.channels_last)
    repeat(20 * batch, lambda: [model(pictures) for _ in range(20)])


def mnist(folder: Path) -> None:
    def read(name: str, header: int) -> Tensor:
        return torch.frombuffer(bytearray(gzip.decompress((folder / name).read_bytes())), dtype=torch.uint8)[header:].cuda()

    (pictures, labels), (tests, answers) = (
        (read(f"{part}-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28) / 255, read(f"{part}-labels-idx1-ubyte.gz", 8).long())
        for part in ("train", "t10k")
    )
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3, weight_decay=0, fused=True)
    for _ in range(10):
        for batch in torch.randperm(len(labels), device="cuda").split(256):
            with torch.autocast("cuda", torch.bfloat16):
                loss = F.cross_entropy(model(pictures[batch]), labels[batch])
            torch.autograd.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
            if torch.cat([model(some).argmax(1) for some in tests.split(1000)]).eq(answers).float().mean() >= 0.9:
                return
    sys.exit("10 epochs did not reach 90 %")


def main() -> None:
    case, count, each = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    torch.manual_seed(0)
    cases: dict[str, Callable[[], None]] = {
        "gpt2_generate": lambda: generate(count),
        "gpt2_train": lambda: train(count, each, is_compiled=False),
        "gpt2_compiled": lambda: train(count, each, is_compiled=True),
        "resnet": lambda: resnet(count, each),
        "mnist": lambda: mnist(Path(sys.argv[4])),
    }
    cases[case]()


main()
