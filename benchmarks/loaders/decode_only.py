"The floor: read and fully decode each file on every core, and do nothing else."

from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import simplejpeg

from benchmarks.workloads import BATCH_SIZE, CORES


def decode_file(path):
    decoder = simplejpeg.decode_jpeg if path.suffix == ".jpg" else imagecodecs.png_decode
    return decoder(path.read_bytes()).shape


def decode_batch(paths):
    return ([decode_file(path) for path in paths],)


class DecodingLoader:
    def __init__(self, directory, bs):
        paths = sorted(directory.glob("train/*/*"))
        self.batches = [paths[i : i + bs] for i in range(0, len(paths), bs)]

    def __iter__(self):
        with ThreadPoolExecutor(CORES) as pool:
            yield from pool.map(decode_batch, self.batches)


def small(directory, bs=BATCH_SIZE):
    return DecodingLoader(directory, bs)


def crop(directory):
    return DecodingLoader(directory, BATCH_SIZE)


def augment(directory):
    return DecodingLoader(directory, BATCH_SIZE)
