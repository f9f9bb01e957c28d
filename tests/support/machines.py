"""The proc/ and sys/ files of machines that the tests cannot have, written from the kernel's formats."""

X86 = "fpu sse4_2 avx f16c fma avx2 sme"
ARM = "fp asimd aes asimdhp asimddp"


def x86(name, cores, threads, flags):
    files = {"proc/sys/kernel/arch": "x86_64\n", "proc/cpuinfo": ""}
    for number in range(threads):
        files["proc/cpuinfo"] += f"processor\t: {number}\nmodel\t\t: 1\nmodel name\t: {name}\nflags\t\t: {flags}\n\n"
        files[f"sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list"] = f"{number % cores}\n"
    return files


def arm(board, compatible, cores, features=ARM):
    tree = "sys/firmware/devicetree/base"
    files = {"proc/sys/kernel/arch": "aarch64\n", "proc/cpuinfo": ""}
    files |= {f"{tree}/model": board + "\0", f"{tree}/compatible": "\0".join(compatible) + "\0"}
    for number, (maker, part) in enumerate(cores):
        entry = f"processor\t: {number}\nFeatures\t: {features}\nCPU implementer\t: {maker}\nCPU part\t: {part}\n\n"
        files["proc/cpuinfo"] += entry
        files[f"sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list"] = f"{number}\n"
    return files


def pci(address, vendor, device, code, driver=None, **more):
    files = {"vendor": f"{vendor:#06x}", "device": f"{device:#06x}", "class": f"{code:#08x}", **more}
    files["uevent"] = (f"DRIVER={driver}\n" if driver else "") + f"PCI_SLOT_NAME=0000:{address}"
    return {f"sys/bus/pci/devices/0000:{address}/{name}": f"{text}\n" for name, text in files.items()}


def platform(address, driver, *compatible):
    lines = [f"DRIVER={driver}"] + [f"OF_COMPATIBLE_{i}={name}" for i, name in enumerate(compatible)]
    return {f"sys/bus/platform/devices/{address}/uevent": "\n".join([*lines, f"OF_COMPATIBLE_N={len(compatible)}\n"])}


MACHINES = {
    "core-ultra": {
        **x86("Intel(R) Core(TM) Ultra 7 155H", 16, 22, X86 + " avx_vnni"),
        "sys/devices/cpu_atom/cpus": "12-21\n",
        **pci("00:02.0", 0x8086, 0x7D55, 0x030000, "i915"),
        **pci("00:0b.0", 0x8086, 0x7D1D, 0x120000, "intel_vpu"),
        **pci("00:14.0", 0x8086, 0x7E7D, 0x0C0330, "xhci_hcd"),
        **pci("03:00.0", 0x8086, 0x56A0, 0x030000),
        "sys/module/intel_vpu/version": "1.0.0\n",
    },
    "ryzen-ai": {
        **x86("AMD Ryzen AI 9 HX 370 w/ Radeon 890M", 12, 24, X86 + " avx512f avx512_vnni"),
        **pci("c4:00.0", 0x1002, 0x150E, 0x038000, "amdgpu", mem_info_vram_total=1 << 29),
        **pci("c4:00.2", 0x1022, 0x17E0, 0x108000, "ccp"),
        **pci("c4:00.7", 0x1022, 0x164A, 0x118000, "pcie_mp2_amd"),
        **pci("c5:00.1", 0x1022, 0x17F0, 0x118000, "amdxdna"),
    },
    "snapdragon": {
        **arm("Lenovo Yoga Slim 7x", ["lenovo,yoga-slim7x", "qcom,x1e80100"], [("0x51", "0x001")] * 12, ARM + " i8mm"),
        **platform("3d00000.gpu", "adreno", "qcom,adreno-43050c01", "qcom,adreno"),
        **platform("3da0000.iommu", "arm-smmu", "qcom,x1e80100-smmu-500", "qcom,adreno-smmu"),
        **platform("32300000.remoteproc", "qcom_q6v5_pas", "qcom,x1e80100-cdsp-pas"),
    },
    "jetson": {
        **arm("NVIDIA Jetson AGX Orin", ["nvidia,p3701-0000", "nvidia,tegra234"], [("0x41", "0xd42")] * 12),
        **platform("15880000.nvdla0", "nvdla", "nvidia,tegra234-nvdla"),
        **platform("17000000.gpu", "gk20a", "nvidia,ga10b"),
        "sys/block/zram0/disksize": f"{1 << 30}\n",
    },
    "rk3588": {
        **arm("Radxa ROCK 5B", ["radxa,rock-5b", "rockchip,rk3588"], [("0x41", "0xd05")] * 4 + [("0x41", "0xd0b")] * 4),
        **platform("fb000000.gpu", "panthor", "rockchip,rk3588-mali", "arm,mali-valhall-csf"),
        **platform("fdab0000.npu", "rocket", "rockchip,rk3588-rknn-core"),
    },
}


def write_machine(name, root):
    memory = "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\nSwapTotal: 1048576 kB\nSwapFree: 1048576 kB\n"
    for path, text in {"proc/meminfo": memory, **MACHINES[name]}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root
