"""The cache of environments, and the one download that set-up checks itself."""

import os
import platform
import subprocess

import pytest
from support.build import ROOT


def in_setup(tmp_path, script, **env):
    command = ["bash", "-euc", f'source "$0"; {script}', ROOT / "share/hearth/recipes/environments.sh"]
    env = {**os.environ, "HEARTH_ENV_CACHE": str(tmp_path / "odd name"), **env}
    return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)


def test_an_environment_is_made_once_and_again_after_a_failure(tmp_path):
    fill = (
        'fill() { mkdir "$1"; echo run >>runs; $2; }; folder=$(keyed tools <<<"$PINS"); ensure "$folder" fill "$folder"'
    )
    assert in_setup(tmp_path, f"{fill} false", PINS="a=1").returncode != 0
    for pins in ("a=1", "a=1", "a=2"):
        assert in_setup(tmp_path, f"{fill} true", PINS=pins).returncode == 0
    assert (tmp_path / "runs").read_text() == "run\n" * 3


def test_a_micromamba_with_another_checksum_is_refused(tmp_path):
    name = "micromamba-linux-aarch64" if platform.machine() == "aarch64" else "micromamba-linux-64"
    (tmp_path / "1.0").mkdir()
    (tmp_path / "1.0" / name).write_text("#!/bin/sh\n")
    done = in_setup(tmp_path, "fetch_micromamba fetched 1.0", HEARTH_MICROMAMBA_RELEASES=tmp_path.as_uri())
    assert "does not match its checksum" in done.stderr
    assert not os.access(tmp_path / "fetched/micromamba", os.X_OK)


DRIVERS = "usr/share/vulkan/icd.d"


@pytest.mark.parametrize(
    ("files", "env", "backend"),
    [
        (["dev/dri/renderD128", f"{DRIVERS}/intel_icd.x86_64.json"], {}, "vulkan"),
        (["dev/nvidiactl", "etc/vulkan/icd.d/nvidia_icd.json"], {}, "vulkan"),
        (["dev/nvidiactl"], {"VK_DRIVER_FILES": "/opt/icd.json"}, "vulkan"),
        (["dev/dri/renderD128", f"{DRIVERS}/lvp_icd.json"], {}, "none"),
        (["dev/dri/card0", f"{DRIVERS}/radeon_icd.json"], {}, "none"),
        (["dev/dri/renderD128", f"{DRIVERS}/radeon_icd.json"], {"CMAKE_ARGS": "-DGGML_HIP=ON"}, "none"),
        (["dev/dri/renderD128", f"{DRIVERS}/radeon_icd.json"], {"HEARTH_GPU": "none"}, "none"),
        ([], {"HEARTH_GPU": "vulkan"}, "vulkan"),
        ([], {"HEARTH_GPU": "cuda"}, ""),
    ],
)
def test_a_gpu_with_a_driver_gets_the_vulkan_backend(tmp_path, files, env, backend):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    env = {"CMAKE_ARGS": "", "VK_DRIVER_FILES": "", "HEARTH_GPU": "", "GPU_SH": str(ROOT / "tools/setup/gpu.sh"), **env}
    done = in_setup(tmp_path, 'source "$GPU_SH"; gpu_backend .', **env)
    assert (done.stdout.strip(), done.returncode == 0) == (backend, backend != "")
