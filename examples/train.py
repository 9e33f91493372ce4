"""Trains a small GPT-2 with Accelerate: gradient accumulation, and an evaluation after each epoch.

Its collate function keeps the GPU waiting. With --fixed, that work is done once, ahead of time.
"""

import random
import sys
import time

import torch
from accelerate import Accelerator
from transformers import GPT2Config, GPT2LMHeadModel

FIXED = "--fixed" in sys.argv
LENGTH, BATCH, ACCUMULATED, STEPS_AN_EPOCH, EPOCHS = 512, 16, 4, 10, 3
WORDS = {f"word{number}": number for number in range(50_000)}


def encode(text: str) -> list[int]:
    return [WORDS["".join(c for c in word.lower() if c.isalnum())] for word in text.split()]


def collate(rows: list[str] | list[list[int]]) -> torch.Tensor:
    return torch.tensor([encode(row) if isinstance(row, str) else row for row in rows])[:, :LENGTH]


def make_loader(batches: int) -> "torch.utils.data.DataLoader[str]":
    words = list(WORDS)
    texts = [" ".join(random.choices(words, k=8 * LENGTH)) for _ in range(BATCH)]
    rows = [encode(text)[:LENGTH] for text in texts] if FIXED else texts
    return torch.utils.data.DataLoader(rows * batches, BATCH, collate_fn=collate)


def evaluate(model: torch.nn.Module, loader: "torch.utils.data.DataLoader[str]") -> float:
    model.eval()
    with torch.no_grad():
        losses = [model(input_ids=ids, labels=ids).loss for ids in loader]
    model.train()
    return float(torch.stack(losses).mean())


def main() -> None:
    accelerator = Accelerator(mixed_precision="bf16", gradient_accumulation_steps=ACCUMULATED)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=50_048, n_layer=6, use_cache=False))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    model, optimizer, training, validation = accelerator.prepare(
        model, optimizer, make_loader(STEPS_AN_EPOCH * ACCUMULATED), make_loader(7)
    )
    for epoch in range(EPOCHS):
        began = time.perf_counter()
        for ids in training:
            with accelerator.accumulate(model):
                loss = model(input_ids=ids, labels=ids).loss
                accelerator.backward(loss)
                optimizer.step()
                optimizer.zero_grad()
        last_loss = loss.item()
        step_ms = (time.perf_counter() - began) / STEPS_AN_EPOCH * 1e3
        print(
            f"epoch {epoch}: {step_ms:.2f} ms/step, loss {last_loss:.2f}, {evaluate(model, validation):.2f}"
        )


if __name__ == "__main__":
    main()
