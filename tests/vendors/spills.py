"""Counts the shaders that spill registers in each vendor's compiler. See .ci/steps/66-vendors."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import layers

PROJECT = Path(__file__).resolve().parents[2]
BUILD = PROJECT / "build"
ROOTS = Path(os.environ["DOWNLOADS"]) / "vendors"
SHARED = PROJECT.parent / "shared/models"
SHARED_MODELS = ["ultraface_rfb320", "nanodet_m_320", "selfie_landscape"]

# Of a model's shaders, one in so many may spill.
ONE_IN = 20

TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
SPILLS_AND_FILLS = r"(\d+):\d+ spills:fills"


@dataclass
class Gpu:
    device: str  # a part of the name that its driver must report
    architecture: str
    shim: str
    environment: dict
    spills: str  # finds their number in the compiler's statistics

    def compile(self, *shaders):
        root = ROOTS / self.architecture
        triplet = TRIPLETS[self.architecture]
        lib = root / "usr/lib" / triplet
        variables = self.environment | {
            "LD_LIBRARY_PATH": lib,
            "LD_PRELOAD": f"{root}/kernel.so:{lib}/lib{self.shim}_noop_drm_shim.so",
            "__EGL_VENDOR_LIBRARY_DIRS": root / "usr/share/glvnd/egl_vendor.d",
            # A shader from the cache has no statistics, nor has one from the driver's thread.
            "MESA_SHADER_CACHE_DISABLE": "true",
            "GALLIUM_THREAD": 0,
        }
        settings = [f"{name}={value}" for name, value in variables.items()]
        if self.architecture == "arm64":
            launcher = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", root]
            launcher += [word for setting in settings for word in ("-E", setting)]
        else:
            launcher = ["env", *settings]
        return output_of(*launcher, root / "compile", *shaders)


GPUS = {
    "v3d": Gpu("V3D 7.1", "arm64", "v3d", {"PRETEND_GPU": "v3d-7.1"}, SPILLS_AND_FILLS),
    "mali": Gpu("Mali-G610", "arm64", "panfrost", {"PAN_GPU_ID": "a867"}, SPILLS_AND_FILLS),
    "adreno": Gpu("FD630", "arm64", "freedreno", {"FD_GPU_ID": 630, "FD_MESA_DEBUG": "shaderdb"}, r"(\d+) stp"),
    "intel": Gpu(
        "Xe Graphics",
        "amd64",
        "amdgpu",
        {"PRETEND_GPU": "tiger-lake", "MESA_LOADER_DRIVER_OVERRIDE": "iris"},
        SPILLS_AND_FILLS,
    ),
    "amd": Gpu("renoir", "amd64", "amdgpu", {"AMDGPU_GPU_ID": "renoir"}, r"Scratch: (\d+)"),
}


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}\nended with {done.returncode}:\n{done.stderr}")
    return done.stdout.splitlines()


def by_shader(lines):
    """From lines of "shader: text" to each shader's texts."""
    texts = {}
    for line in lines:
        shader, _, text = line.partition(": ")
        texts.setdefault(shader, []).append(text)
    return texts


def statistics_of(gpu, shaders):
    """Intel's compiler may report several variants. V3D's reports a failure only by saying nothing."""
    jobs = min(len(os.sched_getaffinity(0)), len(shaders))
    with ThreadPoolExecutor(jobs) as pool:
        outputs = pool.map(lambda job: gpu.compile(*shaders[job::jobs]), range(jobs))
    found = by_shader(line for lines in outputs for line in lines if re.search(gpu.spills, line))
    for shader in shaders:
        if shader not in found:
            sys.exit(f"{gpu.device} did not compile {shader}")
    return found


def check(gpu, models, folder, verbose):
    device, limits = gpu.compile()
    if gpu.device not in device:
        sys.exit(f"wanted {gpu.device}, but the driver is that of {device}")
    writer = BUILD / "tests/vendors/vendors-write"
    kernels = {model: by_shader(output_of(writer, device, limits, model, folder)) for model in models}
    statistics = statistics_of(gpu, sorted(set().union(*kernels.values())))

    passed = True
    for model, shaders in kernels.items():
        spilling = [s for s in shaders if any(int(re.search(gpu.spills, text)[1]) for text in statistics[s])]
        ok = len(shaders) > 0 and len(spilling) * ONE_IN <= len(shaders)
        passed &= ok
        name = model.parent.name if model.stem == "model" else model.stem
        print(f"{gpu.device:12} {name:20} {len(spilling):2} of {len(shaders):3} spill  {'ok' if ok else 'FAILED'}")
        for shader in shaders if verbose else spilling:
            print(f"    {shader} ({shaders[shader][0]}): {statistics[shader][-1]}")
    return passed


def usual_models(folder):
    layers.save(folder / "layers.onnx")
    shared = [SHARED / name / "model.onnx" for name in SHARED_MODELS if SHARED.is_dir()]
    return [PROJECT / "data/qr-detector.onnx", folder / "layers.onnx", *shared]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="append", choices=GPUS, help="all by default")
    parser.add_argument("--verbose", action="store_true", help="print the statistics of every shader")
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)

    folder = BUILD / "vendors/shaders"
    folder.mkdir(parents=True, exist_ok=True)
    models = options.models or usual_models(folder)
    results = [check(GPUS[name], models, folder, options.verbose) for name in options.gpu or GPUS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
