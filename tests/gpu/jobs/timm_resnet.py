"""Trains timm's ResNet-50 from a DataLoader that has too few workers, and saves it.

usage: timm_resnet.py [--fix]
"""

import io
import sys
import time

import timm
import torch

STEPS, WARM_UP, BATCH = 50, 10, 128


class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        time.sleep(0.001)  # as a read from a network disk does
        return torch.full((3, 224, 224), index % 256, dtype=torch.uint8), index % 1000


def main():
    torch.backends.cudnn.benchmark = True
    workers = 10 if "--fix" in sys.argv else 2
    batches = iter(torch.utils.data.DataLoader(Pictures(), BATCH, num_workers=workers, pin_memory=True))
    model = timm.create_model("resnet50").to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    for step, (pictures, classes) in enumerate(batches):  # planted
        if step == WARM_UP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        pictures = pictures.cuda(non_blocking=True).to(torch.bfloat16, memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(pictures / 255), classes.cuda(non_blocking=True))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()
    print(f"{(time.perf_counter() - start) / (STEPS - WARM_UP) * 1e3:.2f} ms/step")
    torch.save(model.cpu().state_dict(), io.BytesIO())


if __name__ == "__main__":
    main()
