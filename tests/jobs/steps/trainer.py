"""Stands for a framework, once a test has put it under site-packages."""

import time


def decode():
    time.sleep(0.04)  # slow


def fetch(data, index, slow):
    if slow == "library":
        decode()
    return data[index]


def run_step(step):
    step()


def run_epoch(step, data, slow):
    for index in range(20):
        fetch(data, index, slow)
        run_step(step)


def fit(step, data, slow):
    run_epoch(step, data, slow)
