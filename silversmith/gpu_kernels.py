"""Tell whether the installed torch has kernels for this machine's GPUs."""

import re


def missing_kernels() -> str | None:
    """Return a message about a GPU that torch sees but is too old for it to run on, if there is one."""
    import torch

    built_for = [
        int(found[1]) for name in torch.cuda.get_arch_list() if (found := re.match(r"sm_(\d+)", name))
    ]
    for number in range(torch.cuda.device_count()) if built_for else ():
        major, minor = torch.cuda.get_device_capability(number)
        if 10 * major + minor < min(built_for):
            return (
                f"This torch needs a GPU of compute capability {min(built_for) / 10} or later, and "
                f"{torch.cuda.get_device_name(number)} has {major}.{minor}. Install torch's build for CUDA "
                "12.6, or hide that GPU with CUDA_VISIBLE_DEVICES."
            )
    return None
